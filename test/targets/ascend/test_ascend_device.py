"""The Ascend device's way to real hardware, with stand-ins for CANN's libraries and bisheng."""

import concurrent.futures
import ctypes
import json
import os
import subprocess

import numpy as np
import pytest
from ascend_snippets import Snippets, load, wrap

import tdkit
from harness import stand_ins

pytestmark = pytest.mark.skipif(
    stand_ins.has_real_cann(), reason="the real AscendCL would be loaded"
)

SNIPPETS = Snippets()
MARK_BLOCK = SNIPPETS.add("ascend_sim_write(y + get_block_idx(), x[0]);")


@pytest.fixture(scope="module")
def cann(tmp_path_factory):
    home = tmp_path_factory.mktemp("cann") / "a b;$(c)"  # No shell would let this through.
    return stand_ins.cann(home)


@pytest.fixture
def td_run(cann, tmp_path):
    """Runs MARK_BLOCK on the "real" device, and checks that no temporary file is left."""
    (tmp_path / "kernel").write_bytes(SNIPPETS.artifact)
    np.save(tmp_path / "y.npy", np.zeros(30, np.int8))
    temporary = tmp_path / "temporary 'files'"
    temporary.mkdir()

    def run(*flags, **variables):
        command = ["td-run", "--kernel", "kernel", "--grid", "30", "--out", "out", *flags]
        command += ["--arg", "values:7", "--arg", "y.npy", "--arg", "0"]
        variables = {"ASCEND_HOME_PATH": str(cann), "TMPDIR": str(temporary), **variables}
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert not list(temporary.iterdir())
        return result

    return run


def refused(result, *phrases):
    return result.returncode == 1 and all(phrase in result.stderr for phrase in phrases)


@pytest.mark.parametrize(("chip", "cores"), [("Ascend910B2C", 24), ("Ascend910B4", 20)])
def test_bisheng_builds_and_each_cube_core_gets_a_block(td_run, cann, tmp_path, chip, cores):
    result = td_run(CHIP=chip, PTO_LIB_PATH="/pto isa")
    assert result.returncode == 0, result.stderr
    assert "simulated" not in result.stdout
    (marks,) = (y for y in map(np.load, (tmp_path / "out").iterdir()) if y.size == 30)
    assert list(marks) == [7] * cores + [0] * (30 - cores)
    arguments = json.loads((cann / "bin" / "arguments.json").read_text())
    assert {"--npu-arch=dav-2201", "/pto isa/include", str(cann / "lib64")} <= set(arguments)


@pytest.mark.parametrize(
    "function",
    [
        "aclInit",
        "aclrtSetDevice",
        "aclrtGetCurrentContext",
        "aclrtSetCurrentContext",
        "aclrtMalloc",
        "aclrtMemcpy",
        "aclrtCreateStream",
        "rtGetC2cCtrlAddr",
        "aclrtSynchronizeStream",
        "aclrtFree",
        "aclrtDestroyStream",
        "aclrtResetDevice",
    ],
)
def test_a_failing_call_is_named(td_run, function):
    assert refused(td_run(FAIL=function), f"{function} failed with code 500123")


def test_missing_parts_are_named(td_run, tmp_path):
    absent = str(tmp_path / "absent")
    assert refused(td_run(ASCEND_HOME_PATH=absent), "needs CANN", "libascendcl.so", "simulate")
    assert refused(td_run(FAIL="aclrtSetDevice"), "no Ascend device 0")
    assert refused(td_run(CHIP="Ascend310P3"), "Ascend310P3, not an Ascend 910B")
    assert refused(td_run(TDKIT_BISHENG=absent), f"cannot run {absent}", "set_env.sh")
    assert refused(td_run(TDKIT_BISHENG="true"), "cannot load what true built")
    assert refused(td_run("--simulate", TDKIT_CXX=absent), "needs a C++17 compiler")
    assert refused(td_run(TMPDIR=absent), f"cannot make a folder in {absent}")
    assert refused(td_run("--trace", "timeline"), "only the simulated ascend910b")


def test_the_compilers_complaint_is_passed_on():
    with pytest.raises(tdkit.Error, match=r"(?s)could not build .*my_kernel.cpp:2:.*TNOSUCH"):
        load(wrap("my kernel", "\nvoid f() { TNOSUCH(); }", 0, []))


@pytest.mark.parametrize("columns", [0, 9])
def test_a_tile_that_the_vendors_headers_refuse_does_not_build(columns):
    source = f"pto::Tile<pto::TileType::Vec, float, 1, 8, pto::BLayout::RowMajor, 1, {columns}> t;"
    with pytest.raises(tdkit.Error, match="a static valid extent must be"):
        load(wrap("tile", source, 0, []))


def test_source_without_a_launch_function_is_refused():
    with pytest.raises(tdkit.Error, match="td_ascend_launch"):
        load(wrap("empty", 'const char *text = "// \\" a<<<";', 0, []))


def test_the_simulator_has_one_device():
    with pytest.raises(tdkit.Error, match="no Ascend device 1") as caught:
        tdkit.Device("ascend910b", simulate=True, ordinal=1)
    assert caught.value.status == "unavailable"


def test_any_thread_may_launch():
    def mark(value):
        return list(MARK_BLOCK(np.int8([value]), dtype=np.int8, shape=3, blocks=2))

    assert mark(0) == [0, 0, 0]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mark, range(8))) == [[value, value, 0] for value in range(8)]


def test_the_hosts_context_is_left_as_it_was():
    """The thread works on another card, as far as the simulator's one device can show that."""
    acl = ctypes.CDLL(str(stand_ins.SIMULATOR))

    def current():
        context = ctypes.c_void_p()
        acl.aclrtGetCurrentContext(ctypes.byref(context))
        return context.value

    def work():
        own = ctypes.c_void_p()
        assert acl.aclrtCreateContext(ctypes.byref(own), 0) == 0
        with tdkit.Device("ascend910b", simulate=True) as device:
            assert current() == own.value
            kernel = tdkit.Kernel(SNIPPETS.artifact, device)
            assert current() == own.value
            y = np.zeros(1, np.int8)
            kernel[(1,)](np.int8([7]), y, MARK_BLOCK.index)
            assert (current(), y[0]) == (own.value, 7)
        assert current() == own.value

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
