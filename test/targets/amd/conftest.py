import os

import pytest

from harness import stand_ins


@pytest.fixture
def hip_stand_in(tmp_path):
    """An environment in which the simulator is found under HIP's name, as if it were a GPU."""
    return os.environ | {"LD_LIBRARY_PATH": str(stand_ins.hip(tmp_path / "hip"))}
