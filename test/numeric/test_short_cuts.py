"""An optimiser's short cuts change no result: skipped terms, fused products and reused buffers."""

import ml_dtypes
import numpy as np
import pytest

SIZE = 64
KERNEL = """
!tile = tensor<64x64xf32>
!desc = !td.desc<64x64xf32>
func.func @kernel(%pa: !td.ptr<f32>, %pb: !td.ptr<f32>, %pm: !td.ptr<f32>, %out: !td.ptr<f32>,
                  %rows: i32) {{
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %n = arith.constant 64 : i32
  %wide = arith.constant 64 : i64
  %unit = arith.constant 1 : i64
  %zero = arith.constant dense<0.0> : !tile
  %da = td.make_desc %pa, [%n, %n], [%wide, %unit] : !desc
  %db = td.make_desc %pb, [%n, %n], [%wide, %unit] : !desc
  %dm = td.make_desc %pm, [%n, %n], [%wide, %unit] : !desc
  %do = td.make_desc %out, [%rows, %n], [%wide, %unit] : !desc
  %a = td.load %da[%c0, %c0] : !desc
  %b = td.load %db[%c0, %c0] : !desc
  %m = td.load %dm[%c0, %c0] : !desc
  %mask = arith.cmpf one, %m, %zero : !tile
  {body}
  td.store %do[%c0, %c0], %result : !desc
  return
}}"""
ROW, COLUMN = np.indices((SIZE, SIZE))
MASKS = {
    "none": ROW < 0,
    "all": ROW >= 0,
    "causal": COLUMN <= ROW,
    "band": abs(COLUMN - ROW) < 5,
    "corners": (ROW % 63 == 0) & (COLUMN % 63 == 0),
}
A, B = np.random.default_rng(0).integers(-1, 2, (2, SIZE, SIZE)).astype(np.float32)


def run(machine, body, mask=MASKS["all"], b=B, rows=SIZE):
    out = np.zeros((rows, SIZE), np.float32)
    machine.run(KERNEL.format(body=body), (1,), A, b, mask.astype(np.float32), out, rows)
    return out


def masked_chain(fill):
    return f"""
  %fill = arith.constant dense<{fill}> : !tile
  %first = td.dot %a, %a, %zero : !tile, !tile -> !tile
  %weights = arith.select %mask, %first, %fill : tensor<64x64xi1>, !tile
  %result = td.dot %weights, %b, %zero : !tile, !tile -> !tile"""


@pytest.mark.parametrize("rows", [1, 33, SIZE])
@pytest.mark.parametrize("fill", [0.0, 2.0])
@pytest.mark.parametrize("mask", MASKS)
def test_masked_dots(machine, mask, fill, rows):
    want = np.where(MASKS[mask], A @ A, fill) @ B
    np.testing.assert_array_equal(
        run(machine, masked_chain(fill), MASKS[mask], rows=rows), want[:rows]
    )


def test_a_visible_zero_weight_still_meets_nan(machine):
    b = B.copy()
    b[:, 7] = np.nan
    body = """
  %nothing = arith.mulf %a, %zero : !tile
  %weights = arith.select %mask, %nothing, %zero : tensor<64x64xi1>, !tile
  %result = td.dot %weights, %b, %zero : !tile, !tile -> !tile"""
    assert np.isnan(run(machine, body, b=b)[:, 7]).all()


LOOP = """
  %end:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (!tile, !tile) : i32 {{
    %turned = td.transpose %x order [1, 0] : !tile -> !tile
    {step}
  }}
  %twice = arith.addf %end#1, %end#1 : !tile
  %result = arith.addf %end#0, %twice : !tile"""
STEPS = {
    "swap": ("scf.yield %y, %x", lambda x, y: (y, x)),
    "transpose": ("scf.yield %turned, %x", lambda x, y: (x.T, x)),
    "add-transpose": (
        "%s = arith.addf %x, %turned : !tile\n scf.yield %s, %y",
        lambda x, y: (x + x.T, y),
    ),
    "read-after-update": (
        "%s = arith.addf %x, %y : !tile\n %t = arith.subf %x, %y : !tile\n scf.yield %s, %t",
        lambda x, y: (x + y, x - y),
    ),
    "same-twice": ("%s = arith.addf %x, %y : !tile\n scf.yield %s, %s", lambda x, y: (x + y,) * 2),
    "accumulator-is-factor": (
        "%s = td.dot %y, %x, %x : !tile, !tile -> !tile\n scf.yield %s, %y",
        lambda x, y: (y @ x + x, y),
    ),
}


@pytest.mark.parametrize("name", STEPS)
def test_carried_tiles_are_not_overwritten_early(machine, name):
    step, function = STEPS[name]
    x, y = A, B
    for _ in range(3):
        x, y = function(x, y)
    np.testing.assert_array_equal(
        run(machine, LOOP.format(step=step + " : !tile, !tile")), x + 2 * y
    )


WIDENED_DOT = """
!narrow = tensor<64x64xf8E4M3FN>
!factor = tensor<64x64xbf16>
!tile = tensor<64x64xf32>
!in = !td.desc<64x64xf8E4M3FN>
!out = !td.desc<64x64xf32>
func.func @kernel(%pa: !td.ptr<f8E4M3FN>, %pb: !td.ptr<f8E4M3FN>, %out: !td.ptr<f32>) {
  %c0 = arith.constant 0 : i32
  %n = arith.constant 64 : i32
  %wide = arith.constant 64 : i64
  %unit = arith.constant 1 : i64
  %zero = arith.constant dense<0.0> : !tile
  %da = td.make_desc %pa, [%n, %n], [%wide, %unit] : !in
  %db = td.make_desc %pb, [%n, %n], [%wide, %unit] : !in
  %do = td.make_desc %out, [%n, %n], [%wide, %unit] : !out
  %a = td.load %da[%c0, %c0] : !in
  %b = td.load %db[%c0, %c0] : !in
  %lhs = arith.extf %a : !narrow to !factor
  %rhs = arith.extf %b : !narrow to !factor
  %result = td.dot %lhs, %rhs, %zero : !factor, !factor -> !tile
  td.store %do[%c0, %c0], %result : !out
  return
}"""


def test_a_block_widened_to_bf16_can_be_paired(machine):
    a, b = (x.astype(ml_dtypes.float8_e4m3fn) for x in (A, B))
    out = np.zeros_like(A)
    machine.run(WIDENED_DOT, (1,), a, b, out)
    np.testing.assert_array_equal(out, A @ B)


def test_the_users_of_a_product_agree_on_it_behind_a_view(machine):
    body = """
  %product = arith.mulf %b, %b : !tile
  %view = td.reshape %product : !tile -> tensor<1x64x64xf32>
  %top = td.reduce %view axis 2 : tensor<1x64x64xf32> -> tensor<1x64xf32> {
  ^bb0(%x: f32, %y: f32):
    %larger = arith.maxnumf %x, %y : f32
    td.yield %larger : f32
  }
  %thin = td.reshape %top : tensor<1x64xf32> -> tensor<1x64x1xf32>
  %tops = td.broadcast %thin : tensor<1x64x1xf32> -> tensor<1x64x64xf32>
  %below = arith.subf %view, %tops : tensor<1x64x64xf32>
  %result = td.reshape %below : tensor<1x64x64xf32> -> !tile"""
    b = np.random.default_rng(1).standard_normal((SIZE, SIZE), np.float32)
    assert not run(machine, body, b=b).max(axis=1).any()


@pytest.mark.parametrize("narrow", ["bf16", "f8E4M3FN"])
def test_narrow_sums_do_not_stall(machine, narrow):
    body = f"""
  %narrow = arith.truncf %b : !tile to tensor<64x64x{narrow}>
  %sums = td.scan %narrow axis 0 : tensor<64x64x{narrow}> -> tensor<64x64x{narrow}> {{
  ^bb0(%x: {narrow}, %y: {narrow}):
    %sum = arith.addf %x, %y : {narrow}
    td.yield %sum : {narrow}
  }}
  %result = arith.extf %sums : tensor<64x64x{narrow}> to !tile"""
    b = np.where(ROW == 0, 256, 1).astype(np.float32)
    assert (run(machine, body, b=b)[32] == 288).all()
