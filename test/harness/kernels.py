"""Builds a td kernel around a body, which sees its inputs and outputs as named tensors."""

import ml_dtypes
import numpy as np

ELEMENTS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}
ELEMENTS |= {"int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64"}
ELEMENTS |= {f"float8_{name.lower()}": f"f8{name}" for name in ("E4M3FN", "E4M3FNUZ", "E5M2FNUZ")}
BF16 = ml_dtypes.bfloat16


def element(array):
    return ELEMENTS[array.dtype.name]


def block(array):
    return "x".join([*map(str, array.shape), element(array)])


def tensor(array):
    return f"tensor<{block(array)}>"


def small_integers(shape, dtype, seed=0):
    """Sums and products of these are exact in every type."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def _describe(name, array):
    lines, sizes, strides = [], [], []
    for axis, (size, stride) in enumerate(zip(array.shape, array.strides, strict=True)):
        sizes.append(f"%{name}_size{axis}")
        strides.append(f"%{name}_stride{axis}")
        lines.append(f"{sizes[-1]} = arith.constant {size} : i32")
        lines.append(f"{strides[-1]} = arith.constant {stride // array.itemsize} : i64")
    layout = f"[{', '.join(sizes)}], [{', '.join(strides)}]"
    lines.append(f"%{name}_desc = td.make_desc %{name}_ptr, {layout} : !td.desc<{block(array)}>")
    return lines, f"%{name}_desc[{', '.join(['%zero'] * array.ndim)}]"


def kernel(body, inputs, outputs):
    """`body` makes the tensors named in `outputs` from those named in `inputs`."""
    before, after = ["%zero = arith.constant 0 : i32"], []
    for name, array in inputs.items():
        lines, place = _describe(name, array)
        before += [*lines, f"%{name} = td.load {place} : !td.desc<{block(array)}>"]
    for name, array in outputs.items():
        lines, place = _describe(name, array)
        after += [*lines, f"td.store {place}, %{name} : !td.desc<{block(array)}>"]
    arrays = inputs | outputs
    parameters = ", ".join(f"%{name}_ptr: !td.ptr<{element(a)}>" for name, a in arrays.items())
    return "\n".join([f"func.func @test({parameters}) {{", *before, body, *after, "return", "}"])


def evaluate(machine, body, inputs, like):
    """What `machine` gives for the tensors named in `like`."""
    outputs = {name: np.full(array.shape, 99, array.dtype) for name, array in like.items()}
    arrays = (inputs | outputs).values()
    machine.run(kernel(body, inputs, outputs), (1,), *arrays)
    return outputs


def check(machine, body, inputs, expected):
    for name, got in evaluate(machine, body, inputs, expected).items():
        np.testing.assert_array_equal(got.astype("f8"), expected[name].astype("f8"), name)


def dot(result, a, b, start, types):
    left, right, total = map(tensor, types)
    return f"%{result} = td.dot %{a}, %{b}, %{start} : {left}, {right} -> {total}"


def matmul(factor, result, m, k, n):
    """A whole kernel that adds a b to c, in steps of `k` up to its last argument."""
    a, b, c = f"{m}x{k}x{factor}", f"{k}x{n}x{factor}", f"{m}x{n}x{result}"
    return f"""
    func.func @matmul(%a: !td.desc<{a}>, %b: !td.desc<{b}>, %c: !td.desc<{c}>, %depth: i32) {{
      %zero = arith.constant 0 : i32
      %step = arith.constant {k} : i32
      %c0 = td.load %c[%zero, %zero] : !td.desc<{c}>
      %sum = scf.for %k = %zero to %depth step %step iter_args(%acc = %c0) -> tensor<{c}> : i32 {{
        %x = td.load %a[%zero, %k] : !td.desc<{a}>
        %y = td.load %b[%k, %zero] : !td.desc<{b}>
        %next = td.dot %x, %y, %acc : tensor<{a}>, tensor<{b}> -> tensor<{c}>
        scf.yield %next : tensor<{c}>
      }}
      td.store %c[%zero, %zero], %sum : !td.desc<{c}>
      return
    }}"""
