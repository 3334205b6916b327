"""The simulator runs stock Triton's code to the right answers, and finds faults planted in it."""

import dataclasses
import struct

import numpy as np
import pytest
import triton
from amd_triton_code import WITH_OLDEST_TRITON, WORKLOADS, triton_binary
from count import Counts
from hip_library import HipError, Simulator

pytestmark = WITH_OLDEST_TRITON

RAGGED_LENGTH = 333
S_NOP = struct.pack("<I", 0xBF800000)


@pytest.mark.parametrize("name", WORKLOADS)
def test_right_answer(name):
    problem = WORKLOADS[name].make_problem(RAGGED_LENGTH, 2)
    Simulator().run(triton_binary(name).launch(problem))
    problem.check()


def test_counts_agree_with_the_assembly():
    """One more trip of the main loop costs what its instructions add up to."""
    name = "full-tuned-4"
    profiles = []
    for length in (256, 320):
        launch = triton_binary(name).launch(WORKLOADS[name].make_problem(length, 1))
        profiles.append(Simulator().run(dataclasses.replace(launch, grid=(1, 1, 1))))
    trip = {key: (profiles[1].counters[key] - n) / 4 for key, n in profiles[0].counters.items()}
    assert trip["mfma_cycles"] == 64 * 32
    assert (
        Counts(profiles[1], 1, WORKLOADS[name].trip_mfma_cycles).barriers_per_trip
        == trip["barriers"]
    )
    if triton.__version__ == "3.6.0":
        assert trip["valu_cycles"] == 202 * 4 + 33 * 16
        # Reads and writes of 16 bytes, writes of 8, and permutes.
        assert trip["lds_cycles"] == (32 + 4) * 8 + 8 * 4 + 2 * 2
        assert trip["barriers"] == 4


def without_instruction(hsaco, address):
    (table,), (count,) = struct.unpack_from("<Q", hsaco, 32), struct.unpack_from("<H", hsaco, 56)
    for kind, _, offset, start, _, size, _, _ in struct.iter_unpack(
        "<2I6Q", hsaco[table:][: 56 * count]
    ):
        if kind == 1 and start <= address < start + size:
            at = address - start + offset
            return hsaco[:at] + S_NOP + hsaco[at + 4 :]
    raise AssertionError(f"no segment holds {address:#x}")


def findings_without_each(name, mnemonic):
    """What the simulator says, or "", when each such instruction in turn is deleted."""
    launch = triton_binary(name).launch(WORKLOADS[name].make_problem(208, 1))
    launch = dataclasses.replace(launch, grid=(1, 1, 1))
    findings = []
    for instruction in Simulator().run(launch).instructions:
        if instruction.text.startswith(mnemonic):
            hsaco = without_instruction(launch.hsaco, instruction.address)
            try:
                Simulator().run(dataclasses.replace(launch, hsaco=hsaco))
                findings.append("")
            except HipError as error:
                findings.append(str(error).split(":")[0])
    return findings


@pytest.mark.parametrize("name", ["matmul-pointers", "full-tuned-4"])
def test_deleted_wait(name):
    findings = findings_without_each(name, "s_waitcnt")
    assert len(findings) > 10
    assert set(findings) <= {"missing wait", "LDS race", ""}
    # LLVM also waits for what may be pending on a path that this launch does not take.
    assert findings.count("") <= len(findings) // 10


@pytest.mark.parametrize("name", ["matmul-pointers", "full-tuned-4"])
def test_deleted_barrier(name):
    findings = findings_without_each(name, "s_barrier")
    assert set(findings) == {"LDS race"}


@pytest.mark.parametrize("tensor", range(4))
def test_tensor_one_element_short(tensor):
    problem = WORKLOADS["full-tuned-4"].make_problem(100, 1)
    problem.arguments[tensor] = np.ravel(problem.arguments[tensor])[:-1].copy()
    with pytest.raises(HipError, match="stray address"):
        Simulator().run(triton_binary("full-tuned-4").launch(problem))


def test_too_little_lds():
    launch = triton_binary("matmul-pointers").launch(
        WORKLOADS["matmul-pointers"].make_problem(64, 1)
    )
    with pytest.raises(HipError, match=r"stray address.*LDS"):
        Simulator().run(dataclasses.replace(launch, dynamic_lds_bytes=launch.dynamic_lds_bytes - 2))
