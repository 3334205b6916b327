"""A pytest plug-in that runs Triton's own tests, from a checkout of Triton, on tdkit's CPU backend.

It leaves out the cases that are tied to a GPU, and ends with the counts. The command is in
docs/internals/testing.md.
"""

import collections
import contextlib
import re

import pytest
import torch

import tdkit

# For each reason, a pattern for the names of the cases that it leaves out.
EXCLUSIONS = {
    "NVIDIA's private fp8 format, made with inline assembly": (
        r"float8e4b15|test_abs_fp8\[in_dtype0\]"
    ),
    "reads GPU-level IR": (
        r"test_(optimize_thread_locality|assume|trans_reshape|poison_return|disable_licm"
        r"|tl_range_fuse|tl_range_fuse_dependent)\b"
    ),
    "allocates GPU memory, or expects CPU tensors to be refused": (
        r"test_(no_rematerialization_op|pointer_arguments)\b"
    ),
    "expects a limit on warps": r"test_num_warps_pow2\b",
}
_EXCLUDED = "tdkit: "


def pytest_configure():
    tdkit.activate()
    # Tests that run on any device call these regardless.
    torch.cuda.synchronize = lambda: None
    torch.cuda.device = contextlib.nullcontext


def pytest_collection_modifyitems(items):
    for item in items:
        reasons = [reason for reason, names in EXCLUSIONS.items() if re.search(names, item.name)]
        if reasons:
            item.add_marker(pytest.mark.skip(reason=_EXCLUDED + reasons[0]), append=False)


def pytest_terminal_summary(terminalreporter):
    counts = collections.Counter()
    for outcome in ("passed", "failed", "error", "xfailed", "skipped"):
        for report in terminalreporter.stats.get(outcome, []):
            why = report.longrepr[2].removeprefix("Skipped: ") if outcome == "skipped" else ""
            counts[report.nodeid.split("::")[0], outcome, why] += 1
    terminalreporter.section("counts")
    for (file, outcome, why), count in sorted(counts.items()):
        terminalreporter.line(f"{file} {count:6} {outcome} {why}")
