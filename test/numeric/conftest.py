import pytest

from harness.machine import MACHINES, Machine


@pytest.fixture(params=MACHINES, ids=str)
def machine(request):
    return request.param


@pytest.fixture
def cpu():
    return Machine("cpu")
