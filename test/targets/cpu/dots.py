"""One dot on every value of its type, for the rows of dots.def."""

import ml_dtypes
import numpy as np

import tdkit

TYPES = {
    "i8": (np.int8, "i32", np.int32),
    "i16": (np.int16, "i32", np.int32),
    "bf16": (ml_dtypes.bfloat16, "f32", np.float32),
}
ROWS, TERMS, COLUMNS = 20, 72, 48


def dot_kernel(factor, transposed):
    """`transposed` says that the right factor is stored with its terms side by side."""
    total = TYPES[factor][1]
    a, b, c = f"{ROWS}x{TERMS}x{factor}", f"{TERMS}x{COLUMNS}x{factor}", f"{ROWS}x{COLUMNS}x{total}"
    stored = f"{COLUMNS}x{TERMS}x{factor}" if transposed else b
    shape = "[%n, %k], [%k_wide, %one]" if transposed else "[%k, %n], [%n_wide, %one]"
    order = "[1, 0]" if transposed else "[0, 1]"
    return f"""
func.func @dot(%pa: !td.ptr<{factor}>, %pb: !td.ptr<{factor}>, %pc: !td.ptr<{total}>) {{
  %c0 = arith.constant 0 : i32
  %m = arith.constant {ROWS} : i32
  %k = arith.constant {TERMS} : i32
  %n = arith.constant {COLUMNS} : i32
  %one = arith.constant 1 : i64
  %k_wide = arith.constant {TERMS} : i64
  %n_wide = arith.constant {COLUMNS} : i64
  %da = td.make_desc %pa, [%m, %k], [%k_wide, %one] : !td.desc<{a}>
  %db = td.make_desc %pb, {shape} : !td.desc<{stored}>
  %dc = td.make_desc %pc, [%m, %n], [%n_wide, %one] : !td.desc<{c}>
  %a = td.load %da[%c0, %c0] : !td.desc<{a}>
  %stored = td.load %db[%c0, %c0] : !td.desc<{stored}>
  %b = td.transpose %stored order {order} : tensor<{stored}> -> tensor<{b}>
  %c = td.load %dc[%c0, %c0] : !td.desc<{c}>
  %sum = td.dot %a, %b, %c : tensor<{a}>, tensor<{b}> -> tensor<{c}>
  td.store %dc[%c0, %c0], %sum : !td.desc<{c}>
  return
}}"""


def check_dot(machine, settings, factor, instruction, transposed):
    source = dot_kernel(factor, transposed)
    assert instruction in tdkit.compile(source, stage="asm", settings=settings).text
    dtype, _, total = TYPES[factor]
    limit = 2**15 if factor == "i16" else 128
    rng = np.random.default_rng(0)
    a, b = rng.integers(-limit, limit, (ROWS, TERMS)), rng.integers(-limit, limit, (TERMS, COLUMNS))
    a[0], b[:, 0] = -limit, -limit  # Where an instruction that saturates would.
    c = np.ones((ROWS, COLUMNS), total)
    stored = np.ascontiguousarray(b.T if transposed else b).astype(dtype)
    machine.run(source, (1, 1, 1), a.astype(dtype), stored, c, settings=settings)
    np.testing.assert_array_equal(c, (a @ b + 1).astype(total))
