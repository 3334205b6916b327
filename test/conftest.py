"""Makes the build's tools and Python package those under test, also for child processes."""

import os
import shutil
import sys

import pytest

from harness.paths import BUILD

sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")])
)
os.environ["PATH"] = os.pathsep.join([str(BUILD / "bin"), os.environ["PATH"]])

# Clang builds Ascend simulations faster than GCC. The lit tests keep the default compiler.
if clang := shutil.which("clang++-22"):
    os.environ.setdefault("TDKIT_CXX", clang)


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """No test reads or fills the user's caches."""
    for variable in ("TDKIT_CACHE_DIR", "TRITON_CACHE_DIR"):
        os.environ[variable] = str(tmp_path_factory.mktemp("cache"))
