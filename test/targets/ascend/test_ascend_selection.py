"""Each row of instructions.def that has ops is picked for them, and computes what the CPU does."""

import re

import numpy as np
import pytest

import tdkit
from harness.machine import Machine
from harness.paths import ROOT

ROW = re.compile(r"INSTRUCTION\((\w+), +\w+, +\w+, +(\w+), +[^,)]+, +[^,]+,\s+\{([^}]+)\}")
OPS = dict(re.findall(r'OP\((\w+), "([\w.]+)"', (ROOT / "dialect/ops.def").read_text()))
CONVERSIONS = {"EXTF", "TRUNCF", "SITOFP", "FPTOSI", "EXTUI"}  # test_casts.py has these.
CASES = [
    (name, form, OPS[op])
    for name, form, ops in ROW.findall((ROOT / "lowering/ascend/instructions.def").read_text())
    for op in re.findall(r"OP_(\w+)", ops)
    if op not in CONVERSIONS
]
# For each form, the shape of the second operand before it is broadcast.
SECOND = {"TILES": "16x32", "SCALAR": "1x1", "PER_ROW": "16x1", "PER_COLUMN": "1x32"}


def element_of(op):
    return "i32" if op.startswith("arith.") and op.endswith("i") else "f32"


def statements(i, form, op):
    """Applies `op` to %x and %y, and stores the result in block `i` of %out."""
    element = element_of(op)
    tile = f"tensor<16x32x{element}>"
    if form.startswith("REDUCE"):
        axis, size, kept = (1, 16, "16x1") if form == "REDUCE_ROWS" else (0, 32, "1x32")
        line, kept = f"tensor<{size}x{element}>", f"tensor<{kept}x{element}>"
        compute = f"""
        %line{i} = td.reduce %x axis {axis} : {tile} -> {line} {{
        ^bb0(%a: {element}, %b: {element}):
          %c = {op} %a, %b : {element}
          td.yield %c : {element}
        }}
        %kept{i} = td.reshape %line{i} : {line} -> {kept}
        %z{i} = td.broadcast %kept{i} : {kept} -> {tile}"""
    else:
        compute = f"%z{i} = {op} {'%x' if op.startswith('math.') else '%x, %y'} : {tile}"
    return f"""{compute}
        %row{i} = arith.constant {16 * i} : i32
        td.store %out[%row{i}, %zero], %z{i} : !d
        """


def kernel(form, ops):
    element = element_of(ops[0])
    second = f"{SECOND.get(form, '16x32')}x{element}"
    return f"""
    !d = !td.desc<16x32x{element}>
    func.func @apply(%first: !d, %second: !td.desc<{second}>, %out: !d) {{
        %zero = arith.constant 0 : i32
        %x = td.load %first[%zero, %zero] : !d
        %small = td.load %second[%zero, %zero] : !td.desc<{second}>
        %y = td.broadcast %small : tensor<{second}> -> tensor<16x32x{element}>
        {"".join(statements(i, form, op) for i, op in enumerate(ops))}
        return
    }}"""


@pytest.mark.parametrize(("name", "form", "op"), CASES)
def test_the_row_is_picked(name, form, op):
    text = Machine("ascend910b").compile(kernel(form, [op]), stage="pto").text
    assert f" {name}(" in text


@pytest.mark.parametrize(
    ("form", "element"), sorted({(form, element_of(op)) for _, form, op in CASES})
)
def test_the_rows_of_a_form_agree_with_the_cpu(form, element):
    ops = [op for _, own, op in CASES if own == form and element_of(op) == element]
    x, y = np.random.default_rng(0).uniform(-9, 9, (2, 16, 32)).astype(f"{element[0]}4")
    results = np.zeros((2, 16 * len(ops), 32), x.dtype)
    for target, out in zip(("ascend910b", "cpu"), results, strict=True):
        Machine(target).run(kernel(form, ops), 1, *map(tdkit.Descriptor, (x, y, out)))
    np.testing.assert_allclose(*results, rtol=1e-5, atol=1e-5 * (form.startswith("REDUCE")))
