"""Reductions, scans and broadcasts along an axis of length 1, which only copy their source."""

import ml_dtypes
import numpy as np

import tdkit


def test_folds_over_one_row_and_over_one_column(machine):
    folds = [
        (f"td.{kind}", op, shape, shape.split("x").index("1"))
        for shape in ("1x64", "64x1", "4x1x16")
        for kind, op in [
            *(("reduce", op) for op in ("addf", "maximumf", "minnumf")),
            ("scan", "addf"),
        ]
    ]
    steps = ""
    for i, (fold, op, shape, axis) in enumerate(folds):
        source = f"tensor<{shape}xf32>"
        result = source if fold == "td.scan" else source.replace("1x", "")
        steps += f"""
      %at{i} = arith.constant {64 * i} : i32
      %x{i} = td.load %d[%at{i}] : !td.desc<64xf32>
      %square{i} = arith.mulf %x{i}, %x{i} : !t
      %shaped{i} = td.reshape %square{i} : !t -> {source}
      %fold{i} = {fold} %shaped{i} axis {axis} : {source} -> {result} {{
      ^bb0(%a: f32, %b: f32):
        %c = arith.{op} %a, %b : f32
        td.yield %c : f32
      }}
      %flat{i} = td.reshape %fold{i} : {result} -> !t
      %twice{i} = arith.addf %flat{i}, %flat{i} : !t
      td.store %out[%at{i}], %twice{i} : !td.desc<64xf32>"""
    source = f"""
    !t = tensor<64xf32>
    func.func @folds(%d: !td.desc<64xf32>, %out: !td.desc<64xf32>) {{ {steps}
      return
    }}"""
    x = np.random.default_rng(1).standard_normal(64 * len(folds), np.float32)
    out = np.zeros_like(x)
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(out))
    np.testing.assert_array_equal(out, x * x * 2)


def test_a_thin_dot_may_take_more_terms_at_once_than_a_vector_has_floats(machine):
    """Its factor is rounded on the way, and ends in the middle of such a group."""
    source = """
    !x = tensor<1x128xbf16>
    func.func @thin(%x: !td.desc<1x128xbf16>, %w: !td.desc<16x128xf32>, %y: !td.desc<1x16xf32>) {
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : tensor<1x16xf32>
      %left = td.load %x[%zero, %zero] : !td.desc<1x128xbf16>
      %wide = td.load %w[%zero, %zero] : !td.desc<16x128xf32>
      %narrow = arith.truncf %wide : tensor<16x128xf32> to tensor<16x128xbf16>
      %right = td.transpose %narrow order [1, 0] : tensor<16x128xbf16> -> tensor<128x16xbf16>
      %product = td.dot %left, %right, %none : !x, tensor<128x16xbf16> -> tensor<1x16xf32>
      td.store %y[%zero, %zero], %product : !td.desc<1x16xf32>
      return
    }"""
    x, w = np.ones((1, 128), ml_dtypes.bfloat16), np.ones((16, 60), np.float32)
    y = np.zeros((1, 16), np.float32)
    machine.run(source, 1, *map(tdkit.Descriptor, (x, w, y)))
    assert (y == 60).all()
