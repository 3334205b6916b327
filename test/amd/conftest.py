import os

import pytest

from harness.paths import BUILD


@pytest.fixture
def hip_stand_in(tmp_path):
    """An environment in which the simulator is found under HIP's name, as if it were a GPU."""
    (tmp_path / "libamdhip64.so").symlink_to(BUILD / "lib" / "libtdkit_sim_gfx942.so")
    return os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
