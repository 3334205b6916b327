"""A pytest plug-in that notes each test in a file as it starts and ends, to outlast a crash.

A later run with the same file takes up the tests that have not started. Each line is a JSON object:
{"selected": [names]}, {"name": ...} for a start, or that with "outcome", "seconds" and "output".
"""

import faulthandler
import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import tdkit
from harness.hardware.stages import entries_in


class Journal:
    def __init__(self, path: Path, timeout: float) -> None:
        self.path, self.timeout = path, timeout
        self.reports: list[pytest.TestReport] = []

    def note(self, **entry: object) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        started = {entry.get("name") for entry in entries_in(self.path)}
        self.note(selected=[item.nodeid for item in items])
        items[:] = [item for item in items if item.nodeid not in started]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.note(name=report.nodeid, outcome="failed", seconds=0, output=report.longreprtext)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.note(name=item.nodeid)
        self.reports.clear()
        faulthandler.dump_traceback_later(self.timeout, exit=True, file=2)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        outcomes = {report.outcome for report in self.reports}
        self.note(
            name=item.nodeid,
            outcome=next(each for each in ("failed", "skipped", "passed") if each in outcomes),
            seconds=round(sum(report.duration for report in self.reports), 3),
            output="".join(r.longreprtext + r.capstderr for r in self.reports if not r.passed),
        )
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def pytest_exception_interact(self, node: pytest.Item, call: pytest.CallInfo[Any]) -> None:
        """A fault may leave the device unusable to this process, so the rest go to the next."""
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, tdkit.Error) and error.status == "device_error":
            node.session.shouldstop = "the device has had a fault"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--journal", type=Path)
    parser.addoption("--journal-timeout", type=float)


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    config.pluginmanager.register(Journal(options.journal, options.journal_timeout))
