"""Runs many seeds. Each one that fails leaves a folder that td-run can replay."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.differential.generator import generate
from harness.differential.trial import FLAGS, run, worker

SEEDS_BETWEEN_COUNTS = 100


def main():
    parser = argparse.ArgumentParser(prog="python -m harness.differential", add_help=False)
    parser.add_argument("--target", default="cpu", choices=["cpu", "gfx942", "ascend910b"])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument("--keep", type=Path, help="where failures go (default: a temporary folder)")
    argparse.ArgumentParser(parser.prog, description=__doc__, parents=[parser, FLAGS]).parse_args()
    options, flags = parser.parse_known_args()
    root = options.keep or Path(tempfile.mkdtemp(prefix="tdkit-differential-"))
    verdicts = Counter(passed=0, refused=0, failed=0)
    for done, seed in enumerate(range(options.first, options.first + options.count), 1):
        outcome = run(root / f"seed-{seed}", generate(seed), options.target, flags)
        verdicts[outcome.verdict] += 1
        if outcome.verdict != "passed":
            print(f"seed {seed} {outcome.verdict}: {outcome.report}", flush=True)
        if done % SEEDS_BETWEEN_COUNTS == 0 or done == options.count:
            counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
            print(f"seeds {options.first} to {seed}: {counts}", flush=True)
    worker.stop()
    return int(verdicts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
