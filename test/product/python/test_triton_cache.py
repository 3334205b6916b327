"""Triton's disk cache, shared between processes and damaged."""

import pytest

pytestmark = pytest.mark.triton

# Forks for each run, since the imports take longer than the rest. PyTorch is left out likewise.
SCRIPT = """
import ctypes, os, pathlib, shutil, traceback
import tdkit, triton, triton.language as tl

if triton.__version__.startswith("3.6"):
    import torch  # Or it would, in every child.

@triton.jit
def put(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)

class Cell(ctypes.c_int32):
    dtype = tl.int32
    def data_ptr(self):
        return ctypes.addressof(self)

def child(value):
    hits = []
    triton.knobs.compilation.listener = lambda cache_hit, **rest: hits.append(cache_hit)
    cell = Cell(0)
    put[(1,)](cell, value)
    assert cell.value == value
    return 10 + hits[0]

def run(value=7, processes=1):
    for _ in range(processes):
        if os.fork() == 0:
            try:
                os._exit(child(value))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
    codes = [os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(processes)]
    assert set(codes) <= {10, 11}, codes
    return "compiled" if 10 in codes else "cached"

tdkit.activate()
triton.runtime.cache.triton_key()
cache = pathlib.Path(os.environ["TRITON_CACHE_DIR"])
assert run(processes=8) == "compiled"
assert run() == "cached"

(artifact,) = cache.glob("*/put.tdk")
for name in "put.tdk", "put.json", "__grp__put.json":
    path = artifact.with_name(name)
    path.write_bytes(path.read_bytes()[:-20])
    assert (run(), run()) == ("compiled", "cached"), name
artifact.unlink()
assert run() == "compiled"

run(value=8)
(foreign,) = set(cache.glob("*/put.tdk")) - {artifact}
shutil.copy(foreign, artifact)
assert run() == "compiled"
shutil.copytree(foreign.parent, artifact.parent, dirs_exist_ok=True)
assert (run(), run()) == ("compiled", "cached")

metadata = artifact.with_suffix(".json")
for old, new in ('"name"', '"namf"'), ('"backend": "tdkit"', '"backend": "tdkiu"'):
    metadata.write_text(metadata.read_text().replace(old, new))
    assert run() == "compiled", new

triton.knobs.compilation.store_binary_only = True
assert (run(value=9), run(value=9), run()) == ("compiled", "cached", "cached")
assert (len(list(cache.glob("*/put.tdk"))), len(list(cache.glob("*/put.ttir")))) == (3, 2)
triton.knobs.compilation.store_binary_only = False
assert run(value=9) == "cached"

import tdkit._compiler
tdkit._compiler.host_features = lambda: "another CPU"
assert run() == "compiled"
print("done")
"""


def test_racing_damaged_and_foreign_entries(python):
    assert python(SCRIPT) == "done\n"
