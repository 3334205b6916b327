"""LLVM expands these operations into long sequences that rest on its own knowledge of the hardware.

So a right answer checks the simulator against a second reading of the instruction set.
"""

import functools

import numpy as np
import pytest
from amd_assembly import build
from hip_library import Launch, Simulator

COUNT = 2048
TYPES = {"half": "f2", "float": "f4", "double": "f8", "i16": "i2", "i32": "i4", "i64": "i8"}
KERNEL = """
define amdgpu_kernel void @{name}(ptr addrspace(1) %as, ptr addrspace(1) %bs) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 64
  %i = add i32 %first, %lane
  %pa = getelementptr {t}, ptr addrspace(1) %as, i32 %i
  %pb = getelementptr {t}, ptr addrspace(1) %bs, i32 %i
  %a = load {t}, ptr addrspace(1) %pa
  %b = load {t}, ptr addrspace(1) %pb
  %r = {operation}
  store {t} %r, ptr addrspace(1) %pa
  ret void
}}
"""


def unsigned(rule):
    return lambda a, b: rule(*(x.view(f"u{x.itemsize}") for x in (a, b))).view(a.dtype)


def cases():
    """The name, the type, the IR, the rule, and the error allowed in ulp."""
    for t in ("half", "float", "double"):
        yield f"fdiv_{t}", t, f"fdiv {t} %a, %b", np.divide, 0
        yield f"sqrt_{t}", t, f"call {t} @llvm.sqrt({t} %a)", lambda a, _: np.sqrt(a), 0
        yield f"frem_{t}", t, f"frem {t} %a, %b", np.fmod, 0
        yield f"maximum_{t}", t, f"call {t} @llvm.maximum({t} %a, {t} %b)", np.maximum, 0
    for name in ("exp", "exp2", "log", "log2"):
        rule = getattr(np, name)
        yield (
            name,
            "float",
            f"call float @llvm.{name}(float %a)",
            lambda a, _, r=rule: r(a.astype("f8")),
            2,
        )
    for t in ("i16", "i32", "i64"):
        yield f"sdiv_{t}", t, f"sdiv {t} %a, %b", lambda a, b: (a - np.fmod(a, b)) // b, 0
        yield f"srem_{t}", t, f"srem {t} %a, %b", np.fmod, 0
        yield f"udiv_{t}", t, f"udiv {t} %a, %b", unsigned(np.floor_divide), 0
        yield f"mul_{t}", t, f"mul {t} %a, %b", np.multiply, 0


@functools.cache
def code_object():
    return build(
        "llc",
        "".join(KERNEL.format(name=f"test_{n}", t=t, operation=ir) for n, t, ir, *_ in cases()),
    )


def inputs(dtype):
    """Values of every magnitude."""
    rng = np.random.default_rng(0)
    values = rng.integers(0, 256, (2, COUNT * dtype.itemsize), dtype="u1").view(dtype)
    if dtype.kind == "i":
        values >>= rng.integers(0, 8 * dtype.itemsize, values.shape).astype(dtype)
        return np.where(values == 0, 1, values)
    info = np.finfo(dtype)
    special = [0, -np.inf, np.inf, np.nan, 1, -3, info.max, info.tiny, info.smallest_subnormal]
    values[:, :81] = np.reshape(np.meshgrid(special, special), (2, 81))
    values[:, 81:400] = 30 * rng.normal(size=(2, 319))
    return values


@pytest.mark.parametrize(
    ("name", "t", "rule", "ulp"),
    [pytest.param(n, t, rule, ulp, id=n) for n, t, _, rule, ulp in cases()],
)
def test_expansion(name, t, rule, ulp):
    dtype = np.dtype(TYPES[t])
    a, b = inputs(dtype)
    with np.errstate(all="ignore"):
        want = rule(a, b).astype(dtype)
    Simulator().run(Launch(code_object(), f"test_{name}", (COUNT // 64, 1, 1), 64, [a, b]))
    if ulp:
        np.testing.assert_array_max_ulp(a, want, ulp)
    else:
        np.testing.assert_array_equal(a, want)
