"""Reductions, scans and broadcasts along an axis of length 1, which only copy their source."""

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
