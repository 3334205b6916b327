"""The conformance suite: every test in this folder runs on every machine."""

from collections import Counter

import pytest

import tdkit
from harness.machine import MACHINES


@pytest.fixture(params=MACHINES, ids=str)
def machine(request):
    return request.param


@pytest.fixture
def run(machine):
    """Launches one program of a Triton kernel, or `grid`."""
    tdkit.activate(machine.target, simulate=machine.is_simulated)

    def launch(kernel, *args, grid=(1,), **options):
        kernel[grid](*args, tdkit_optimize=machine.optimize, **options)

    yield launch
    tdkit.activate()


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    """On each machine named in `sampled(N, MACHINE, ...)`, marks all but every Nth case slow."""
    seen = Counter()
    for item in items:
        if mark := item.get_closest_marker("sampled"):
            step, *machines = mark.args
            machine = str(item.callspec.params.get("machine"))
            if machine in machines and seen[item.function, machine] % step:
                item.add_marker(pytest.mark.slow)
            seen[item.function, machine] += 1


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Turns a test marked `refused(TARGET=PATTERN)` into a check of the error on that target."""
    if "machine" not in pyfuncitem.funcargs:
        pytest.fail("a test in test/numeric takes `machine`; see test/targets and test/product")
    target = pyfuncitem.funcargs["machine"].target
    marks = [mark for mark in pyfuncitem.iter_markers("refused") if target in mark.kwargs]
    if not marks:
        return (yield)
    with pytest.raises(tdkit.Error, match=marks[0].kwargs[target]) as caught:
        yield
    assert caught.value.status == "unsupported"
    return True
