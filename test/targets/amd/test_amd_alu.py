"""Runs each case of amd_alu_cases.py on 256 inputs, half of them special values."""

import inspect
import re

import numpy as np
import pytest
from amd_alu_cases import CASES
from amd_assembly import Snippets, get, random_registers

THREADS = 256
FIRST = {"A": 2, "B": 4, "C": 6, "D": 10}
FLAG = 8

VECTOR = "v_cmp_ne_u32 vcc, 0, v8; {}; v_cndmask_b32 v8, 0, 1, vcc"
# A scalar instruction runs once for each lane, on s22..s31.
SCALAR = (
    "s_mov_b32 m0, 0; 1:;"
    + "".join(f"v_readlane_b32 s{20 + r}, v{r}, m0;" for r in range(2, 12))
    + "s_cmp_lg_u32 s28, 0; {}; s_cselect_b32 s28, 1, 0;"
    + "".join(f"v_writelane_b32 v{r}, s{20 + r}, m0;" for r in (8, 10, 11))
    + "s_add_u32 m0, m0, 1; s_cmp_lt_u32 m0, 64; s_cbranch_scc1 1b"
)
SNIPPETS = Snippets()


def dtype_of(name):
    return np.dtype(f"{name[0]}{int(name[1:3]) // 8}")


def words_of(name):
    return 2 if name.startswith(("64", "32x2"), 1) else 1


def snippet(text, types):
    names = dict(zip("DABC", types.split(), strict=False))
    is_scalar = text.startswith("s_")
    if " " not in text:
        text += " " + ", ".join(names)

    def register(match):
        first = FIRST[match[0]] + 20 * is_scalar
        return f"{text[0]}[{first}:{first + words_of(names[match[0]]) - 1}]"

    return SNIPPETS.add(
        (SCALAR if is_scalar else VECTOR).format(re.sub(r"\b[A-D]\b", register, text))
    )


def samples(rng, dtype):
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = np.array([0, 0.5, 1, 2.5, info.max, info.tiny, info.tiny / 4, np.inf], dtype)
        special = np.concatenate([special, -special, np.array([np.nan], dtype)])
        ordinary = (rng.normal(size=THREADS) * 2.0 ** rng.integers(-12, 12, THREADS)).astype(dtype)
    else:
        info = np.iinfo(dtype)
        special = np.array([0, 1, 5, 31, 32, 0x7FFF, info.max - 1, info.max, info.min], dtype)
        special = np.concatenate([special, ~special])
        ordinary = rng.integers(info.min, info.max, THREADS, dtype)
    return np.where(rng.random(THREADS) < 0.5, rng.choice(special, THREADS), ordinary)


def columns_of(name):
    return [0, 1] if name.endswith("x2") else [1] if name.endswith("^") else [0]


def view(registers, letter, name):
    return registers[:, FIRST[letter] : FIRST[letter] + words_of(name)].view(dtype_of(name))


def make_inputs(names):
    rng, registers = np.random.default_rng(1), random_registers(THREADS)
    registers[:, FLAG] &= 1
    for letter, name in names.items():
        for column in columns_of(name):
            view(registers, letter, name)[:, column] = samples(rng, dtype_of(name))
    return registers


def apply_rule(rule, registers, names, column):
    """The results and the flags that `rule` gives, thread by thread."""
    inputs = {"f": registers[:, FLAG].tolist()}
    for letter, name in names.items():
        values = view(registers, letter, name)[:, column if name.endswith("x2") else 0]
        inputs[letter.lower()] = values.astype("f8") if name[0] == "f" else values.tolist()
    wanted = [name for name in inspect.signature(rule).parameters if name in inputs]
    outcomes = [rule(**{name: inputs[name][i] for name in wanted}) for i in range(THREADS)]
    pairs = [
        o if isinstance(o, tuple) else (o, f) for o, f in zip(outcomes, inputs["f"], strict=True)
    ]
    return [result for result, _ in pairs], [int(flag) for _, flag in pairs]


def assert_results(got, results, name):
    dtype = dtype_of(name)
    bits = f"u{dtype.itemsize}"
    if dtype.kind != "f":
        assert got.view(bits).tolist() == [result % 256**dtype.itemsize for result in results]
        return
    want = np.array(results, "f8").astype(dtype)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    got, want = got[~np.isnan(want)].view(bits), want[~np.isnan(want)].view(bits)
    assert (np.maximum(got, want) - np.minimum(got, want)).max() <= name.endswith("~")


@pytest.mark.parametrize(
    ("body", "types", "rule"),
    [pytest.param(snippet(text, types), types, rule, id=text) for text, types, rule in CASES],
)
def test_opcode(body, types, rule):
    names = dict(zip("DABC", types.split(), strict=False))
    result = names["D"]
    before = make_inputs(names)
    after = SNIPPETS.run(body, before)
    for column in columns_of(result):
        with np.errstate(all="ignore"):
            results, flags = apply_rule(rule, before, names, column)
            assert_results(view(after, "D", result)[:, column].copy(), results, result)
        assert after[:, FLAG].tolist() == flags
    if dtype_of(result).itemsize == 2 and not result.endswith("x2"):
        other = 1 - columns_of(result)[0]
        kept = get(before, FIRST["D"], "u2")[:, other] * result.endswith(("+", "^"))
        np.testing.assert_array_equal(get(after, FIRST["D"], "u2")[:, other], kept)
