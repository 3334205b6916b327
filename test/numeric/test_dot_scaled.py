"""tt.dot_scaled, against a product in f64 of numbers that ml_dtypes decodes."""

import dataclasses

import ml_dtypes
import numpy as np
import pytest

import tdkit

M, N, K = 16, 32, 64
# For each format, its type in NumPy and the type that holds it in the IR.
FORMATS = {
    "e2m1": (ml_dtypes.float4_e2m1fn, "i8"),
    "e4m3": (ml_dtypes.float8_e4m3fn, "f8E4M3FN"),
    "e5m2": (ml_dtypes.float8_e5m2, "f8E5M2"),
    "bf16": (ml_dtypes.bfloat16, "bf16"),
    "fp16": (np.float16, "f16"),
    "e8m0": (ml_dtypes.float8_e8m0fnu, "i8"),
}


@dataclasses.dataclass
class Factor:
    """Either factor, as [batch, M or N, K]."""

    format: str
    numbers: np.ndarray
    scale_format: str | None = None
    scales: np.ndarray | None = None
    k_pack: bool = True

    def exact(self):
        numbers = self.numbers.astype(np.float64)
        if self.scales is None:
            return numbers
        group = numbers.shape[-1] // self.scales.shape[-1]
        return numbers * self.scales.astype(np.float64).repeat(group, -1)

    def stored(self):
        if self.format != "e2m1":
            return self.numbers
        axis = -1 if self.k_pack else -2
        codes = np.moveaxis(self.numbers.view(np.uint8), axis, 0)
        return np.moveaxis(codes[::2] | codes[1::2] << 4, 0, axis)


def random_factor(spec, rows):
    """`spec` is a format, then perhaps that of the scales, and "across" not to pack along K."""
    name, *words = spec.split()
    rng = np.random.default_rng(rows)
    numbers = (3 * rng.standard_normal((*rows, K))).astype(FORMATS[name][0])
    factor = Factor(name, numbers, k_pack="across" not in words)
    for scale_format, group in ("e8m0", 32), ("e4m3", 16):
        if scale_format in words:
            scales = 2 ** rng.uniform(-4, 4, (*rows, K // group))
            factor.scale_format = scale_format
            factor.scales = scales.astype(FORMATS[scale_format][0])
    return factor


def dot_scaled(machine, lhs, rhs, acc):
    arrays = {"acc": (acc.copy(), "f32")}
    for name, factor in ("a", lhs), ("b", rhs):
        stored = factor.stored() if name == "a" else factor.stored().swapaxes(-1, -2)
        arrays[name] = np.ascontiguousarray(stored), FORMATS[factor.format][1]
        if factor.scales is not None:
            scales = factor.scales
            bits = scales.view(np.uint8) if factor.scale_format == "e8m0" else scales
            arrays[name + "_scale"] = bits, FORMATS[factor.scale_format][1]
    blocks = {name: "x".join([*map(str, x.shape), real]) for name, (x, real) in arrays.items()}
    origin = ", ".join(["%zero"] * acc.ndim)
    loads = "\n".join(
        f"%{name} = td.load %{name}_at[{origin}] : !td.desc<{block}>"
        for name, block in blocks.items()
    )
    sides = [[name for name in (x, x + "_scale") if name in blocks] for x in "ab"]
    a, b = (" scale ".join(f"%{name}" for name in side) for side in sides)
    a_types, b_types = (", ".join(f"tensor<{blocks[name]}>" for name in side) for side in sides)
    parameters = ", ".join(f"%{name}_at: !td.desc<{block}>" for name, block in blocks.items())
    source = f"""
    func.func @scaled({parameters}) {{
      %zero = arith.constant 0 : i32
      {loads}
      %sum = tt.dot_scaled {a}, {b}, %acc lhs = {lhs.format} rhs = {rhs.format}
          {{lhs_k_pack = {str(lhs.k_pack).lower()}, rhs_k_pack = {str(rhs.k_pack).lower()}}}
          : {a_types} * {b_types} -> tensor<{blocks["acc"]}>
      td.store %acc_at[{origin}], %sum : !td.desc<{blocks["acc"]}>
      return
    }}"""
    machine.run(source, 1, *(tdkit.Descriptor(x) for x, _ in arrays.values()))
    return arrays["acc"][0]


@pytest.mark.parametrize(
    ("left", "right", "batch"),
    [
        ("e2m1 e8m0", "e2m1 e8m0", ()),
        ("e2m1 e8m0 across", "e2m1 e8m0 across", ()),
        ("bf16", "e2m1 e8m0", ()),
        ("e2m1", "fp16 e8m0", ()),
        ("e4m3 e8m0", "e5m2", ()),
        ("e5m2 e8m0", "fp16", ()),
        ("e4m3 e4m3", "bf16 e4m3", ()),
        ("e2m1 e4m3", "e2m1 e4m3", ()),
        ("bf16 e8m0", "e2m1 e8m0", (2,)),
        ("e2m1 across", "e4m3 e8m0", (2,)),
    ],
    ids=str,
)
def test_only_the_sum_is_rounded(machine, left, right, batch):
    lhs, rhs = random_factor(left, (*batch, M)), random_factor(right, (*batch, N))
    acc = np.random.default_rng(0).standard_normal((*batch, M, N)).astype(np.float32)
    a, b = lhs.exact(), rhs.exact().swapaxes(-1, -2)
    error = np.abs(dot_scaled(machine, lhs, rhs, acc) - (a @ b + acc))
    np.testing.assert_array_less(error, K * 2**-24 * (np.abs(a) @ np.abs(b) + np.abs(acc)))


def identity(size):
    return Factor("bf16", np.eye(size).astype(ml_dtypes.bfloat16))


def test_every_e2m1_number(machine):
    codes = (np.arange(M * 32, dtype=np.uint16) % 17 % 16).astype(np.uint8).reshape(M, 32)
    lhs = Factor("e2m1", codes.view(ml_dtypes.float4_e2m1fn))
    got = dot_scaled(machine, lhs, identity(32), np.zeros((M, 32), np.float32))
    np.testing.assert_array_equal(got, lhs.exact())


def test_every_e8m0_scale(machine):
    """Byte 0 is 2^-127, not zero, and 255 is NaN, not infinity."""
    scales = np.arange(256).astype(np.uint8).view(ml_dtypes.float8_e8m0fnu).reshape(256, 1)
    numbers = np.zeros((256, 32), ml_dtypes.bfloat16)
    numbers[:128, 0], numbers[128:, 0] = 4, -1
    lhs = Factor("bf16", numbers, "e8m0", scales)
    got = dot_scaled(machine, lhs, identity(32), np.zeros((256, 32), np.float32))
    np.testing.assert_array_equal(got, lhs.exact())
    assert got[0, 0] == 2.0**-125
    assert np.isnan(got[255]).all()
