"""Directed tests of loads, stores and atomics in every memory, and of the cost of LDS accesses."""

import ml_dtypes
import numpy as np
import pytest
from amd_assembly import Snippets, get, put, random_registers
from hip_library import Simulator

SNIPPETS = Snippets()

# Each lane owns 32 bytes of each memory. They start as v14..v21 and end there; v3 is their offset,
# v[4:5] their global address, and s[12:15] a buffer resource over all of them.
SET_UP = """v_lshlrev_b32 v2, 5, v0; v_mov_b32 v3, 0; v_lshl_add_u64 v[4:5], v[2:3], 0, s[8:9]
    v_mov_b32 v3, v2; s_mov_b64 s[12:13], s[8:9]; s_movk_i32 s14, 2048; s_mov_b32 s15, 0x27000;"""
SPACES = {  # A load and a store of the registers R.
    "global": ("global_load_{} R, v3, s[8:9]", "global_store_{} v3, R, s[8:9]"),
    "flat": ("flat_load_{} R, v[4:5]", "flat_store_{} v[4:5], R"),
    "buffer": (
        "buffer_load_{} R, v3, s[12:15], 0 offen",
        "buffer_store_{} R, v3, s[12:15], 0 offen",
    ),
    "scratch": ("scratch_load_{} R, off, off", "scratch_store_{} off, R, off"),
    "ds": ("ds_read_{} R, v3", "ds_write_{} v3, R"),
}
WAIT = "s_waitcnt vmcnt(0) lgkmcnt(0)"


def span(first, size):
    return f"v[{first}:{first + max(size // 4, 1) - 1}]"


def access(space, stores, names, first, size, offset):
    name = names.split()[space == "ds"]
    return f"{SPACES[space][stores].format(name).replace('R', span(first, size))} offset:{offset}"


def in_memory(space, instruction):
    stores, loads = (
        ";".join(access(space, stores, "dwordx4 b128", 14 + at // 4, 16, at) for at in (0, 16))
        for stores in (True, False)
    )
    return SNIPPETS.add(f"{SET_UP}{stores}; {WAIT}; {instruction}; {WAIT}; {loads}")


def run(body, before):
    return SNIPPETS.run(body, before, np.zeros(2048, np.uint8))


DWORDS = {"dword b32": 4, "dwordx2 b64": 8, "dwordx3 b96": 12, "dwordx4 b128": 16}
LOADS = {"ubyte u8": "u1", "sbyte i8": "i1", "ushort u16": "u2", "sshort i16": "i2"}
STORES = {
    "byte b8": (0, 1),
    "short b16": (0, 2),
    "byte_d16_hi b8_d16_hi": (2, 1),
    "short_d16_hi b16_d16_hi": (2, 2),
}


def load_cases():
    for space in SPACES:
        for names, kind in (LOADS | DWORDS).items():
            dtype, size = (
                (np.dtype("u4"), kind) if names in DWORDS else (np.dtype(kind), int(kind[1]))
            )
            text = access(space, False, names, 10, size, 6)
            yield pytest.param(in_memory(space, text), dtype, size, id=text)


@pytest.mark.parametrize(("body", "dtype", "size"), list(load_cases()))
def test_load(body, dtype, size):
    before = random_registers()
    want = get(before, 14, "u1", 8)[:, 6 : 6 + size].copy().view(dtype).astype("u4")
    np.testing.assert_array_equal(get(run(body, before), 10, "u4", want.shape[1]), want)


def store_cases():
    for space in SPACES:
        for names, (start, size) in (STORES | {n: (0, size) for n, size in DWORDS.items()}).items():
            text = access(space, True, names, 10, size, 6)
            yield pytest.param(in_memory(space, text), [(6, start, size)], id=text)
    for size in (4, 8):
        data = f"v3, {span(10, size)}, {span(12, size)}"
        text = f"ds_write2_b{8 * size} {data} offset0:3 offset1:1"
        yield pytest.param(in_memory("ds", text), [(3 * size, 0, size), (size, 8, size)], id=text)


@pytest.mark.parametrize(("body", "copies"), list(store_cases()))
def test_store(body, copies):
    before = random_registers()
    want = get(before, 14, "u1", 8)
    for at, start, size in copies:
        want[:, at : at + size] = get(before, 10, "u1", 4)[:, start : start + size]
    np.testing.assert_array_equal(get(run(body, before), 14, "u1", 8), want)


def paired_cases():
    for size in (4, 8):
        for stride in (1, 64):
            form = f"2{'st64' * (stride == 64)}_b{8 * size}"
            address = f"v_mul_u32_u24 v3, {size * (1 if stride == 64 else 4)}, v0"
            write = f"ds_write{form} v3, {span(10, size)}, {span(12, size)} offset0:1 offset1:2"
            read = f"ds_read{form} {span(14, 2 * size)}, v3 offset0:2 offset1:1"
            single = f"ds_read_b{8 * size} {span(18, size)}, v3 offset:{2 * size * stride}"
            yield pytest.param(
                SNIPPETS.add(f"{address};{write};{read};{single}"), size // 4, id=form
            )


@pytest.mark.parametrize(("body", "words"), list(paired_cases()))
def test_paired_lds_access(body, words):
    after = run(body, random_registers())
    for got, want in ((14, 12), (14 + words, 10), (18, 12)):
        np.testing.assert_array_equal(get(after, got, "u4", words), get(after, want, "u4", words))


def atomic_operations():
    """The global name, the LDS name, the type, and the new value from (old, data, expected)."""
    for n, x2 in ((32, ""), (64, "_x2")):
        u, i = f"u{n // 8}", f"i{n // 8}"
        yield f"swap{x2}", f"wrxchg_b{n}", u, lambda old, data, _: data
        yield f"cmpswap{x2}", f"cmpst_b{n}", u, lambda old, data, e: np.where(old == e, data, old)
        for name, ds_name, dtype, rule in (
            ("add", "add_u", u, np.add),
            ("sub", "sub_u", u, np.subtract),
            ("and", "and_b", u, np.bitwise_and),
            ("or", "or_b", u, np.bitwise_or),
            ("xor", "xor_b", u, np.bitwise_xor),
            ("smin", "min_i", i, np.minimum),
            ("smax", "max_i", i, np.maximum),
            ("umin", "min_u", u, np.minimum),
            ("umax", "max_u", u, np.maximum),
        ):
            yield name + x2, f"{ds_name}{n}", dtype, lambda old, data, _, rule=rule: rule(old, data)
    for name, dtype in (
        ("add_f32", "f4"),
        ("add_f64", "f8"),
        ("pk_add_f16", "f2"),
        ("pk_add_bf16", ml_dtypes.bfloat16),
    ):
        yield name, name, dtype, lambda old, data, _: old + data
    yield "min_f64", "min_f64", "f8", lambda old, data, _: np.minimum(old, data)
    yield "max_f64", "max_f64", "f8", lambda old, data, _: np.maximum(old, data)


def atomic_cases():
    """The data is in v10, then what a compare-and-swap expects. The old value goes to v22."""
    for name, ds_name, dtype, rule in atomic_operations():
        size = max(np.dtype(dtype).itemsize, 4)
        compares = name.startswith("cmpswap")
        old, data = span(22, size), span(10, size * (1 + compares))
        ds_data = f"{span(10 + size // 4, size)}, {span(10, size)}" if compares else data
        texts = [
            f"global_atomic_{name} {old}, v3, {data}, s[8:9] sc0",
            f"global_atomic_{name} v[4:5], {data}, off",
            f"flat_atomic_{name} {old}, v[4:5], {data} sc0",
            "ds_{}_rtn_{} {}, v3, {}".format(*ds_name.rsplit("_", 1), old, ds_data),
        ]
        if name != "pk_add_bf16":
            texts += [f"buffer_atomic_{name} {data}, v3, s[12:15], 0 offen"]
        if not name.startswith("swap"):
            texts += [f"ds_{ds_name} v3, {ds_data}"]
        for text in texts:
            body = in_memory(text.split("_")[0], text)
            yield pytest.param(body, np.dtype(dtype), old in text, rule, id=text)


@pytest.mark.parametrize(("body", "dtype", "returns", "rule"), list(atomic_cases()))
def test_atomic(body, dtype, returns, rule):
    before, words = random_registers(), max(dtype.itemsize // 4, 1)
    if dtype.kind not in "iu":
        put(
            before,
            10,
            np.random.default_rng(0).normal(size=(64, 24 // dtype.itemsize)).astype(dtype),
        )
    before[::2, 10 + words : 10 + 2 * words] = before[::2, 14 : 14 + words]
    old, data, expected = (get(before, first, dtype, words) for first in (14, 10, 10 + words))
    after = run(body, before)
    assert get(after, 14, dtype, words).tobytes() == rule(old, data, expected).tobytes()
    assert not returns or get(after, 22, dtype, words).tobytes() == old.tobytes()


ONE_COUNTER = SNIPPETS.add(
    "v_mov_b32 v2, 0; v_mov_b32 v3, 1; global_atomic_add v10, v2, v3, s[8:9] sc0"
)


def test_atomics_on_one_address_all_count():
    memory = np.zeros(1, np.uint32)
    assert sorted(SNIPPETS.run(ONE_COUNTER, random_registers(128), memory)[:, 10]) == list(
        range(128)
    )
    assert memory[0] == 128


CUT_SHORT = SNIPPETS.add(
    f"""{SET_UP} s_movk_i32 s14, 42; buffer_load_dwordx4 v[10:13], v3, s[12:15], 0 offen
    buffer_store_dwordx4 v[14:17], v3, s[12:15], 0 offen"""
)


def test_buffer_range_is_checked_dword_by_dword():
    before, memory = random_registers(), np.arange(1, 13, dtype="u4")
    after = SNIPPETS.run(CUT_SHORT, before, memory)
    assert after[:2, 10:14].tolist() == [[1, 2, 3, 4], [9, 10, 0, 0]]
    assert not after[2:, 10:14].any()
    assert memory.tolist() == [*before[0, 14:18], 5, 6, 7, 8, *before[1, 14:16], 11, 12]


def scalar_load(words):
    name = "s_load_dword" + f"x{words}" * (words > 1)
    moves = ";".join(f"v_mov_b32 v{10 + i}, s{32 + i}" for i in range(words))
    load = f"s_mov_b32 s20, 4; {name} s[32:{31 + words}], s[8:9], s20 offset:8"
    return pytest.param(SNIPPETS.add(f"{load}; {WAIT}; {moves}"), words, id=name)


@pytest.mark.parametrize(("body", "words"), [scalar_load(words) for words in (1, 2, 4, 8, 16)])
def test_scalar_load(body, words):
    after = SNIPPETS.run(body, random_registers(), np.arange(32, dtype="u4"))
    assert after[5, 10 : 10 + words].tolist() == list(range(3, 3 + words))


LANE = np.arange(64)
QUADS_0_AND_5_APART = 16 * (LANE % 4) + 64 * (LANE // 16 % 2) + 128 * (LANE // 4)


@pytest.mark.parametrize(
    ("body", "addresses", "cycles", "conflicts"),
    [
        (SNIPPETS.add("ds_read_b32 v40, v2"), 4 * LANE, 2, 0),
        (SNIPPETS.add("ds_read_b32 v40, v2"), 0 * LANE, 2, 0),
        (SNIPPETS.add("ds_read_b32 v40, v2"), 8 * LANE, 4, 2),
        (SNIPPETS.add("ds_read_b32 v40, v2"), 128 * (LANE % 32), 64, 62),
        (SNIPPETS.add("ds_read_u16 v40, v2"), 2 * LANE, 2, 0),
        (SNIPPETS.add("ds_read_b64 v[40:41], v2"), 8 * LANE, 4, 0),
        (SNIPPETS.add("ds_read2_b64 v[40:43], v2 offset1:1"), 16 * LANE, 16, 8),
        (SNIPPETS.add("ds_read_b128 v[40:43], v2"), 16 * LANE, 8, 0),
        (SNIPPETS.add("ds_read_b128 v[40:43], v2"), QUADS_0_AND_5_APART, 8, 0),
        (SNIPPETS.add("ds_write_b128 v2, v[4:7]"), QUADS_0_AND_5_APART, 16, 8),
    ],
)
def test_bank_conflicts(body, addresses, cycles, conflicts):
    registers = random_registers()
    registers[:, 2] = addresses
    counters = Simulator().run(SNIPPETS.launch(body, registers)).counters
    assert (counters["lds_cycles"], counters["bank_conflict_cycles"]) == (cycles, conflicts)
