"""The presets and the suites that CONTRIBUTING.md names."""

import json
import re

from harness.paths import BUILD, ROOT


def test_the_presets_named_exist(run):
    named = set(re.findall(r"preset `?(\w+)", (ROOT / "CONTRIBUTING.md").read_text()))
    known = set(re.findall(r'"(\w+)"', run("cmake", "--list-presets", cwd=ROOT)))
    assert named
    assert named <= known


def test_ctest_runs_every_folder_that_holds_tests(run):
    suites = json.loads(run("ctest", "--show-only=json-v1", cwd=BUILD))["tests"]
    tests = ROOT / "test"
    files = [*tests.rglob("test_*.py"), *tests.rglob("lit.cfg.py")]
    folders = {f"test/{file.relative_to(tests).parts[0]}" for file in files}
    assert {suite["command"][-1] for suite in suites} == folders
