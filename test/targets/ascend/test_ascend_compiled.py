"""Compiled kernels on the simulator. The edge cases that all targets share are in test/numeric."""

import re
import subprocess

import numpy as np
import pytest

import tdkit
from harness.machine import Machine
from harness.paths import ROOT
from harness.prefill import TOLERANCES, Prefill

ASCEND = Machine("ascend910b")


def batch(prefill, lengths):
    starts = np.cumsum([0, *lengths])
    generator = np.random.default_rng(prefill.dim)
    shapes = [(starts[-1], heads, prefill.dim) for heads in (2, 1, 1)]
    return *map(generator.standard_normal, shapes), starts


def assert_close(prefill, got, want):
    tolerance = TOLERANCES[prefill.dtype]
    np.testing.assert_allclose(got[0], want[0], rtol=tolerance, atol=tolerance, equal_nan=False)
    np.testing.assert_allclose(got[1], want[1], rtol=1e-5, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize(
    "settings",
    [
        ("lookahead=4",),
        ("batch=3",),
        ("batch=2", "lookahead=1", "ring-depth=2", "copies=1"),
        ("lookahead=7", "ring-depth=11", "release-period=4", "copies=3"),
    ],
    ids=" ".join,
)
def test_every_trip_count_up_to_twice_round_a_ring(settings):
    prefill = Prefill(16, "f16", query_block=64, key_block=16)
    data = batch(prefill, [16 * steps for steps in (*range(10), 23)])
    got = prefill.run(ASCEND, "descriptor", *data, settings=settings)
    assert_close(prefill, got, prefill.reference(*data))


def test_copies_that_do_not_fit_are_explained(tmp_path):
    command = ["td-compile", ROOT / "bench/ascend/plain_loop.ttir", "--target", ASCEND.target]
    command += ["--set", "copies=4", "--explain", "-o", tmp_path / "kernel"]
    report = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert re.search(r'ttir:\d+: queue "products" has room for 2 of 4 slots', report)


def test_what_cannot_be_split_is_refused_with_its_line_and_sizes():
    """Any element of the result may be any element of the source, so all must be on chip."""
    source = """
    func.func @shuffle(%d: !td.desc<65536xi32>) {
      %zero = arith.constant 0 : i32
      %x = td.load %d[%zero] : !td.desc<65536xi32>
      %y = "td.take"(%x, %x) {axis = 0 : i32}
          : (tensor<65536xi32>, tensor<65536xi32>) -> tensor<65536xi32>
      td.store %d[%zero], %y : !td.desc<65536xi32>
      return
    }"""
    with pytest.raises(tdkit.Error, match=r":[4-7]:") as caught:
        ASCEND.compile(source)
    sizes = set(map(int, re.findall(r"\d{6,}", str(caught.value))))
    assert 192 << 10 in sizes
    assert max(sizes) >= 256 << 10
