"""Runs many seeds. Each one that fails or is refused leaves a folder that td-run can replay."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from differential.generator import generate
from differential.trial import run


def main():
    parser = argparse.ArgumentParser(prog="python -m differential", description=__doc__)
    parser.epilog = "Other flags, such as -O0, go to td-run."
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument("--keep", type=Path, help="where failures go (default: a temporary folder)")
    options, flags = parser.parse_known_args()
    root = options.keep or Path(tempfile.mkdtemp(prefix="tdkit-differential-"))
    verdicts = Counter(passed=0, refused=0, failed=0)
    for seed in range(options.first, options.first + options.count):
        folder = root / f"seed-{seed}"
        outcome = run(folder, generate(seed), options.target, flags)
        verdicts[outcome.verdict] += 1
        if outcome.verdict == "passed":
            shutil.rmtree(folder)
        else:
            print(f"seed {seed} {outcome.verdict}: {outcome.report}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    return int(verdicts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
