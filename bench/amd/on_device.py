"""For the owner of an MI300: runs the corpus on the GPU, then times tdkit's code against Triton's.

Each binary's answer is checked first. The binaries then take turns, and a row gives the median over
the rounds of tdkit's speed as a ratio to Triton's, with the least and the greatest.
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack

from compilers import Binary, compile_with_tdkit, compile_with_triton
from hip_library import BUILD, Hip, HipError
from workloads import CORPUS, Problem, comparisons

LIBRARIES = [
    "libamdhip64.so",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "/opt/rocm/lib/libamdhip64.so",
]


def open_hip() -> Hip:
    for name in LIBRARIES:
        try:
            return Hip(name)
        except OSError:
            continue
        except HipError as error:
            sys.exit(f"HIP finds no usable GPU: {error}")
    sys.exit("cannot load libamdhip64.so: install ROCm, or run count.py, which needs no GPU")


def run_corpus() -> bool:
    all_passed = True
    for case in sorted(CORPUS.glob("*/case.json")):
        command = [str(BUILD / "bin" / "td-run"), str(case), "--target", "gfx942"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        outcome = f"FAILED\n{done.stdout}{done.stderr}" if done.returncode else "passed"
        print(f"{case.parent.name:28}{outcome}", flush=True)
        all_passed &= done.returncode == 0
    return all_passed


def check(hip: Hip, binary: Binary, problem: Problem) -> None:
    with ExitStack() as stack:
        hip.call("hipModuleLaunchKernel", *hip.prepare(binary.launch(problem), stack))
        hip.call("hipStreamSynchronize", None)
    problem.check()


def seconds_for(hip: Hip, launch: tuple[object, ...], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        hip.call("hipModuleLaunchKernel", *launch)
    hip.call("hipStreamSynchronize", None)
    return (time.perf_counter() - start) / repeats


def describe_ratios(ours: list[float], theirs: list[float]) -> str:
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


def time_row(hip: Hip, name: str, arguments: argparse.Namespace) -> None:
    descriptors, pointers = comparisons()[name]
    binaries = [compile_with_tdkit(descriptors), *map(compile_with_triton, (pointers, descriptors))]
    for binary in binaries:
        problem = descriptors.make_problem(arguments.length, arguments.heads)
        check(hip, binary, problem)
    with ExitStack() as stack:
        launches = [hip.prepare(binary.launch(problem), stack) for binary in binaries]
        rounds = [
            [seconds_for(hip, launch, arguments.repeats) for launch in launches]
            for _ in range(arguments.rounds + 1)
        ]
    ours, by_pointers, by_descriptors = map(list, zip(*rounds[1:], strict=True))  # One warms up.
    print(
        f"{name:22}{problem.flops / statistics.median(ours) / 1e12:6.1f} TFLOP/s, "
        f"{describe_ratios(ours, by_pointers)} Triton's pointers, "
        f"{describe_ratios(ours, by_descriptors)} Triton's descriptors",
        flush=True,
    )


def main() -> None:
    rows = list(comparisons())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--row", action="append", choices=rows, help="time only this; skip the corpus"
    )
    parser.add_argument("--no-corpus", action="store_true", help="skip the corpus")
    parser.add_argument("--length", type=int, default=4096)
    parser.add_argument("--heads", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--repeats", type=int, default=20, help="launches in a round")
    arguments = parser.parse_args()
    hip = open_hip()
    if not (arguments.row or arguments.no_corpus) and not run_corpus():
        sys.exit("the corpus failed, so nothing was timed")
    for name in arguments.row or rows:
        time_row(hip, name, arguments)


if __name__ == "__main__":
    sys.path.insert(0, str(BUILD / "python"))
    main()
