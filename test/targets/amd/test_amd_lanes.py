"""Directed tests of the instructions that cross lanes: DPP, permutes, MFMA and branches."""

import ml_dtypes
import numpy as np
import pytest
from amd_alu_rules import FP8
from amd_assembly import Snippets, get, put, random_registers

SNIPPETS = Snippets()
LANE = np.arange(64)
ROWS = LANE.reshape(4, 16)
ZERO, UNCHANGED = 64, 65


def shifted(lanes, by, fill):
    """Moves lanes up by `by`, as a shift to the right does."""
    result = np.roll(lanes, by, axis=-1)
    result[..., slice(0, by) if by > 0 else slice(by, None)] = fill
    return result


def dpp(modifiers):
    return f"v_mov_b32_dpp v10, v2 {modifiers}"


def swizzle(pattern):
    return f"ds_swizzle_b32 v10, v2 offset:swizzle({pattern})"


LOW_HALF = "s_mov_b32 exec_hi, 0;"
ADDRESSES = "v_mul_u32_u24 v3, 20, v0;"

# For each lane of v10, the lane of v2 that it must get.
MOVES = {
    dpp("quad_perm:[2,0,3,3]"): LANE.reshape(16, 4)[:, [2, 0, 3, 3]],
    dpp("row_shr:3"): shifted(ROWS, 3, UNCHANGED),
    dpp("row_shr:3 bound_ctrl:1"): shifted(ROWS, 3, ZERO),
    dpp("row_shl:5"): shifted(ROWS, -5, UNCHANGED),
    dpp("row_ror:4"): np.roll(ROWS, 4, axis=1),
    dpp("wave_shr:1"): shifted(LANE, 1, UNCHANGED),
    dpp("wave_shl:1"): shifted(LANE, -1, UNCHANGED),
    dpp("wave_ror:1"): np.roll(LANE, 1),
    dpp("wave_rol:1"): np.roll(LANE, -1),
    dpp("row_mirror"): ROWS[:, ::-1],
    dpp("row_half_mirror"): LANE.reshape(8, 8)[:, ::-1],
    dpp("row_bcast:15 row_mask:0xa"): np.repeat([UNCHANGED, 15, UNCHANGED, 47], 16),
    dpp("row_bcast:31 row_mask:0xc"): np.repeat([UNCHANGED, 31], 32),
    dpp("row_newbcast:2"): np.repeat([2, 18, 34, 50], 16),
    dpp("quad_perm:[0,1,2,3] bank_mask:0x5"): np.where(LANE % 8 < 4, LANE, UNCHANGED),
    LOW_HALF + dpp("wave_shl:1"): np.where(LANE < 31, LANE + 1, UNCHANGED),
    swizzle("SWAP,16"): LANE.reshape(2, 2, 16)[:, ::-1],
    swizzle("REVERSE,8"): LANE.reshape(8, 8)[:, ::-1],
    swizzle("BROADCAST,32,5"): np.repeat([5, 37], 32),
    swizzle("QUAD_PERM,3,3,0,1"): LANE.reshape(16, 4)[:, [3, 3, 0, 1]],
    ADDRESSES + "ds_bpermute_b32 v10, v3, v2 offset:8": (5 * LANE + 2) % 64,
    ADDRESSES + "ds_permute_b32 v10, v3, v2": np.argsort(5 * LANE % 64),
    ADDRESSES + LOW_HALF + "ds_bpermute_b32 v10, v3, v2": np.select(
        [LANE >= 32, 5 * LANE % 64 >= 32], [UNCHANGED, ZERO], 5 * LANE % 64
    ),
    "v_swap_b32 v2, v10": LANE,
    "v_swap_b32 v10, v2": LANE,
    "s_mov_b64 exec, 48; v_readfirstlane_b32 s20, v2; s_mov_b64 exec, -1; v_mov_b32 v10, s20": 0
    * LANE
    + 4,
    "v_readlane_b32 s20, v2, 40; v_writelane_b32 v10, s20, 7": np.where(LANE == 7, 40, UNCHANGED),
}


@pytest.mark.parametrize("body", [SNIPPETS.add(body) for body in MOVES])
def test_move(body):
    before, source = random_registers(), MOVES[body].ravel()
    want = np.where(source == UNCHANGED, before[:, 10], np.append(before[:, 2], [0, 0])[source])
    np.testing.assert_array_equal(SNIPPETS.run(body, before)[:, 10], want)


def skips(condition, branch):
    return f"v_mov_b32 v10, 1; {condition}; {branch} 1f; s_mov_b64 exec, -1; v_mov_b32 v10, 0; 1:"


# Leaves in s[20:21] the address of the third instruction from here.
TARGET = "s_getpc_b64 s[20:21]; s_add_u32 s20, s20, 16; s_addc_u32 s21, s21, 0;"

# What v10 must hold.
RESULTS = {
    "v_mbcnt_lo_u32_b32 v10, 5, 0; v_mbcnt_hi_u32_b32 v10, -1, v10": np.minimum((LANE + 1) // 2, 2)
    + np.maximum(LANE - 32, 0),
    "v_add_u32_dpp v10, v0, v0 row_mirror": LANE // 16 * 32 + 15,
    skips("s_nop 0; v_nop; s_sleep 1; s_setprio 1; buffer_wbl2 sc1; buffer_inv sc1", "s_branch"): 1,
    skips(
        TARGET + "s_setpc_b64 s[20:21]",
        "s_branch",
    ): 0,
    # Calls the instruction after the branch, which returns to the branch.
    TARGET
    + "s_swappc_b64 s[22:23], s[20:21]; s_branch 1f; v_mov_b32 v10, 9; s_setpc_b64 s[22:23]; 1:": 9,
}
for value in (0, 1):
    for name, setter in (
        ("scc", f"s_cmp_eq_u32 1, {value}"),
        ("vcc", f"s_lshl_b64 vcc, {value}, 40"),
        ("exec", f"s_lshl_b64 exec, {value}, 40"),
    ):
        zero, nonzero = ("0", "1") if name == "scc" else ("z", "nz")
        RESULTS[skips(setter, f"s_cbranch_{name}{zero}")] = 1 - value
        RESULTS[skips(setter, f"s_cbranch_{name}{nonzero}")] = value


@pytest.mark.parametrize("body", [SNIPPETS.add(body) for body in RESULTS])
def test_result(body):
    np.testing.assert_array_equal(SNIPPETS.run(body, random_registers())[:, 10], RESULTS[body])


def mfma_case(result, size, depth, *sources):
    dtypes = {
        "f16": "f2",
        "bf16": ml_dtypes.bfloat16,
        "f32": "f4",
        "f64": "f8",
        "i8": "i1",
        "i32": "i4",
        **FP8,
    }
    inputs, outputs = [np.dtype(dtypes[name]) for name in sources], np.dtype(dtypes[result])
    last = size * depth * inputs[0].itemsize // 256 - 1
    end = 9 + size * size * outputs.itemsize // 256
    name = f"v_mfma_{result}_{size}x{size}x{depth}_{'_'.join(sources)}"
    body = f"{name} v[10:{end}], v[2:{2 + last}], v[4:{4 + last}], v[10:{end}]"
    return pytest.param(SNIPPETS.add(body), size, depth, inputs, outputs, id=name)


def operand_lanes(matrix):
    """Lane l has row l % size, and the (l // size)th run of consecutive k."""
    size = len(matrix)
    return matrix.reshape(size, 64 // size, -1).transpose(1, 0, 2).reshape(64, -1)


def result_lanes(matrix):
    """Lane l has column l % size. Rows are dealt to groups of lanes in fours; for f64, singly."""
    size, run = len(matrix), 1 if matrix.itemsize == 8 else 4
    return matrix.reshape(-1, 64 // size, run, size).transpose(1, 3, 0, 2).reshape(64, -1)


@pytest.mark.parametrize(
    ("body", "size", "depth", "inputs", "outputs"),
    [
        *(mfma_case("f32", 32, k, t) for k, t in ((8, "f16"), (8, "bf16"), (2, "f32"))),
        *(mfma_case("f32", 16, k, t) for k, t in ((16, "f16"), (16, "bf16"), (4, "f32"))),
        mfma_case("i32", 32, 16, "i8"),
        mfma_case("i32", 16, 32, "i8"),
        *(mfma_case("f32", n, 512 // n, a, b) for n in (32, 16) for a in FP8 for b in FP8),
        mfma_case("f64", 16, 4, "f64"),
    ],
)
def test_mfma(body, size, depth, inputs, outputs):
    rng, registers = np.random.default_rng(0), random_registers()
    a, b = rng.integers(-100, 100, (2, size, depth))
    a, b = a.astype(inputs[0]), b.astype(inputs[-1])
    c = rng.integers(-100, 100, (size, size))
    put(registers, 2, operand_lanes(a))
    put(registers, 4, operand_lanes(b))
    put(registers, 10, result_lanes(c.astype(outputs)))
    want = result_lanes((a.astype(int) @ b.astype(int).T + c).astype(outputs))
    got = get(SNIPPETS.run(body, registers), 10, outputs, want[0].nbytes // 4)
    np.testing.assert_array_equal(got, want)
