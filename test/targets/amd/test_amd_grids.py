"""Grids that are larger than HIP takes in one launch."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from hip_library import HipError, Launch, Simulator

import tdkit
from harness import stand_ins
from harness.machine import Machine
from harness.paths import ROOT

GFX942 = Machine("gfx942")

# Each program writes its ids and the grid's extents to the next free row.
SIGN_IN = """
func.func @sign_in(%count: !td.ptr<i32>, %rows: !td.ptr<i32>) {
  %one = arith.constant 1 : i32
  %six = arith.constant 6 : i32
  %at = td.atomic add relaxed %count, %six : !td.ptr<i32>
  %p0 = td.add_ptr %rows, %at : !td.ptr<i32>, i32
  FIELDS
  return
}""".replace(
    "FIELDS",
    "".join(
        f"""%v{i} = td.{"program_id" if i < 3 else "num_programs"} {i % 3}
            td.scatter %p{i}, %v{i} : !td.ptr<i32>
            %p{i + 1} = td.add_ptr %p{i}, %one : !td.ptr<i32>, i32\n"""
        for i in range(6)
    ),
)


@pytest.mark.parametrize(
    "grid", [(1, 1, 65537), (1, 65537, 2), pytest.param((2, 131073, 1), marks=pytest.mark.slow)]
)
def test_programs_run_once_and_in_order(grid):
    kernel = GFX942.load(SIGN_IN, "waves=1")
    rows = np.zeros((np.prod(grid), 6), "i4")
    kernel[grid](np.zeros(1, "i4"), rows)
    np.testing.assert_array_equal(rows[:, :3], np.indices(grid[::-1]).reshape(3, -1)[::-1].T)
    assert (rows[:, 3:] == grid).all()
    assert kernel.device.counters()["waves"] == len(rows)


def test_a_failed_assert_names_the_program_in_the_whole_grid():
    source = """func.func @early(%limit: i32) {
      %z = td.program_id 2
      %ok = arith.cmpi slt, %z, %limit : i32
      td.assert %ok, "late" : i1
      return
    }"""
    with pytest.raises(tdkit.Error, match=r"program \(0, 0, 65537\)"):
        GFX942.run(source, (1, 1, 65538), 65537, settings=("waves=1",))


def raw_launch(rows, origin, extents):
    hsaco = GFX942.compile(SIGN_IN, "waves=1", stage="hsaco").output
    hidden = [0, 0, *(first << 32 | size for first, size in zip(origin, extents, strict=True))]
    arguments = [np.zeros(1, "i4"), rows, *map(np.uint64, hidden)]
    return Launch(hsaco, "sign_in", (1, 1, 1), 64, arguments)


def test_a_kernel_adds_the_origin_on_every_axis():
    rows, origin, extents = np.zeros(6, "i4"), [2**31 - 2, 70000, 5], [2**31 - 1, 70001, 9]
    Simulator().run(raw_launch(rows, origin, extents))
    assert rows.tolist() == origin + extents


@pytest.mark.parametrize("grid", [(1, 65537, 1), (1, 1, 65537)])
def test_the_simulator_has_the_limits_of_hip(grid):
    launch = raw_launch(np.zeros(6, "i4"), (0, 0, 0), grid)
    with pytest.raises(HipError, match="is larger than"):
        Simulator().run(dataclasses.replace(launch, grid=grid))


# The simulator would take hours over these, so this HIP only prints each part's origin and size.
PRINTING_HIP = r"""
#include <stdio.h>
typedef unsigned u;
int hipModuleLaunchKernel(void *f, u x, u y, u z, u i, u j, u k, u lds, void *s, void *p, u **e) {
  return dprintf(1, "%u %u %u %u %u %u\n", e[1][5], e[1][7], e[1][9], x, y, z), 0;
}"""
LAUNCH = """
import tdkit
source = "func.func @nothing() {{ return }}"
tdkit.compile(source, target="gfx942", settings=["waves=4"]).load()[{grid}]()
"""
WIDEST = 2**24 - 1


@pytest.mark.parametrize(
    ("grid", "parts"),
    [
        ((WIDEST, 65536, 65536), [[0, 0, 0, WIDEST, 65536, 65536]]),
        (
            (WIDEST + 1, 2, 1),
            [[x, y, 0, size, 1, 1] for y in (0, 1) for x, size in [(0, WIDEST), (WIDEST, 1)]],
        ),
        (
            (2**31 - 1, 1, 1),
            [[x, 0, 0, min(WIDEST, 2**31 - 1 - x), 1, 1] for x in range(0, 2**31 - 1, WIDEST)],
        ),
    ],
)
def test_the_widest_grids_are_cut_along_x(tmp_path, grid, parts):
    environment = stand_ins.altered_hip(tmp_path, PRINTING_HIP)
    command = [sys.executable, "-c", LAUNCH.format(grid=grid)]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    assert [[*map(int, line.split())] for line in lines] == parts


@pytest.mark.parametrize(("grid", "axis"), [((2**26, 1, 1), "x"), ((1, 1, 65537), "z")])
def test_a_stored_kernel_that_cannot_run_in_parts_says_so(grid, axis):
    artifact = (ROOT / "test/product/embedding/formats/v1/gfx942.tdk").read_bytes()
    kernel = tdkit.Kernel(artifact, tdkit.Device("gfx942", simulate=True))
    x = np.zeros(16, "f4")
    with pytest.raises(tdkit.Error, match=f"compiled again to run {max(grid)} .* along {axis}"):
        kernel[grid](tdkit.Descriptor(x), x, 16, 1.0)
    assert not x.any()


@pytest.mark.slow
def test_attention_over_65537_sequences():
    import torch

    # All are empty but the first and the last, so that the simulator has little to do.
    offsets = torch.tensor([0, *[3] * 65536, 8], dtype=torch.int32)
    q, k, v = torch.randn(3, 8, 1, 16, generator=torch.Generator().manual_seed(0))
    want = tdkit.flash_attn_varlen_func(q, k, v, offsets, offsets, 5, 5)
    with tdkit.simulated("gfx942"):
        got = tdkit.flash_attn_varlen_func(q, k, v, offsets, offsets, 5, 5)
    torch.testing.assert_close(got, want)
