"""How compile time grows with a kernel's size: processor time at a usual size and at ten times it.

Run with PYTHONPATH=build/python. Linear growth gives a ratio of 10 or, with fixed costs, less.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

import tdkit

CORPUS = Path(__file__).resolve().parents[2] / "test" / "corpus"
LINE, POINTERS, INDICES = "tensor<64xf32>", "tensor<64x!td.ptr<f32>>", "tensor<64xi32>"
MATRIX, HALVES = "tensor<32x32xf32>", "tensor<32x32xf16>"


def copies_of(name):
    """A corpus kernel several times over, each with its own arguments."""

    def source(copies):
        text = tdkit.compile(CORPUS / name / "kernel.ttir", stage="td").text
        head, entry, signature = re.search(r"(func.func @(\w+))\((.*)\)", text).groups()
        parameters = re.findall(r"%\w+: ([^ ,]+)( {.*?})?", signature)
        types = ", ".join(kind for kind, _ in parameters)
        declared, calls = [], []
        for copy in range(copies):
            names = [f"%p{copy}_{i}" for i in range(len(parameters))]
            declared += [f"{n}: {''.join(p)}" for n, p in zip(names, parameters, strict=True)]
            calls.append(f"func.call @{entry}({', '.join(names)}) : ({types}) -> ()\n")
        kernel = f"func.func @all({', '.join(declared)}) {{\n{''.join(calls)}return\n}}\n"
        return text.replace(head, f"{kernel}func.func private @{entry}")

    return source


def unrolled(step, usual):
    """A loop whose body is `step` over and over, taking %x{i} to %x{j}, as from tl.static_range."""

    def source(scale):
        count = usual * scale
        body = "".join(step.format(i=i, j=i + 1) for i in range(count))
        return f"""
        func.func @k(%in: !td.ptr<f32>, %out: !td.desc<64xf32>, %n: i32) {{
          %c0 = arith.constant 0 : i32
          %c1 = arith.constant 1 : i32
          %zero = arith.constant dense<0.0> : {LINE}
          %range = td.range : {INDICES}
          %bases = td.splat %in : {POINTERS}
          %ends = td.splat %n : {INDICES}
          %sum = scf.for %row = %c0 to %n step %c1 iter_args(%x0 = %zero) -> {LINE} : i32 {{
            %rows = td.splat %row : {INDICES}
            %at = arith.addi %rows, %range : {INDICES}
            {body}
            scf.yield %x{count} : {LINE}
          }}
          td.store %out[%c0], %sum : !td.desc<64xf32>
          return
        }}"""

    return source


ARITHMETIC = f"""
  %k{{i}} = arith.constant dense<{{j}}.5> : {LINE}
  %s{{i}} = arith.mulf %x{{i}}, %x{{i}} : {LINE}
  %x{{j}} = arith.addf %s{{i}}, %k{{i}} : {LINE}"""

MASKED_LOAD = f"""
  %k{{i}} = arith.constant dense<{{j}}> : {INDICES}
  %at{{i}} = arith.addi %at, %k{{i}} : {INDICES}
  %m{{i}} = arith.cmpi slt, %at{{i}}, %ends : {INDICES}
  %p{{i}} = td.add_ptr %bases, %at{{i}} : {POINTERS}, {INDICES}
  %v{{i}} = td.gather %p{{i}}, %m{{i}} : {POINTERS}
  %x{{j}} = arith.addf %x{{i}}, %v{{i}} : {LINE}"""

REDUCTION = f"""
  %t{{i}} = td.reduce %x{{i}} axis 0 : {LINE} -> f32 {{{{
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    td.yield %c : f32
  }}}}
  %s{{i}} = td.splat %t{{i}} : {LINE}
  %x{{j}} = arith.subf %s{{i}}, %x{{i}} : {LINE}"""

BRANCH = f"""
  %k{{i}} = arith.constant {{j}} : i32
  %b{{i}} = arith.cmpi slt, %k{{i}}, %row : i32
  %x{{j}} = scf.if %b{{i}} -> {LINE} {{{{
    %v = td.load %out[%k{{i}}] : !td.desc<64xf32>
    %s = arith.addf %x{{i}}, %v : {LINE}
    scf.yield %s : {LINE}
  }}}} else {{{{
    scf.yield %x{{i}} : {LINE}
  }}}}"""


def dots(scale):
    count = 4 * scale
    steps = "".join(
        f"""
        %k{i} = arith.constant {32 * i} : i32
        %u{i} = td.load %a[%c0, %k{i}] : !td.desc<32x32xf16>
        %v{i} = td.load %a[%k{i}, %c0] : !td.desc<32x32xf16>
        %x{i + 1} = td.dot %u{i}, %v{i}, %x{i} : {HALVES}, {HALVES} -> {MATRIX}"""
        for i in range(count)
    )
    return f"""
    func.func @k(%base: !td.ptr<f16>, %out: !td.desc<32x32xf32>, %n: i32, %stride: i64) {{
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i64
      %a = td.make_desc %base, [%n, %n], [%stride, %c1] : !td.desc<32x32xf16>
      %x0 = arith.constant dense<0.0> : {MATRIX}
      {steps}
      td.store %out[%c0, %c0], %x{count} : !td.desc<32x32xf32>
      return
    }}"""


KERNELS = {
    "attention": copies_of("prefill_pointer"),
    "rms-norm": copies_of("rms_norm"),
    "arithmetic": unrolled(ARITHMETIC, 100),
    "masked-loads": unrolled(MASKED_LOAD, 8),
    "reductions": unrolled(REDUCTION, 8),
    "branches": unrolled(BRANCH, 8),
    "dots": dots,
}


def measure(source, target):
    """Milliseconds of processor time, in all and for each pass."""
    start = time.process_time()
    report = tdkit.compile(source, target=target, settings=["time-passes=1"]).report
    passes = Counter()
    for milliseconds, name in re.findall(r"([\d.]+) ms  (\S+)", report):
        passes[name] += float(milliseconds)
    return 1000 * (time.process_time() - start), passes


def mean(measurements):
    passes = sum((own for _, own in measurements), Counter())
    count = len(measurements)
    return sum(ms for ms, _ in measurements) / count, Counter(
        {p: passes[p] / count for p in passes}
    )


def compare(name, target, factor, rounds):
    """The two sizes take turns, so that both see the same load on the machine."""
    usual, scaled = KERNELS[name](1), KERNELS[name](factor)
    smalls, larges = [], []
    try:
        measure(usual, target)  # LLVM sets itself up on first use.
        for _ in range(rounds):
            smalls += [measure(usual, target) for _ in range(2)]
            larges.append(measure(scaled, target))
            smalls += [measure(usual, target) for _ in range(2)]
    except tdkit.Error as error:
        return f"refused: {error}"
    (small, before), (large, after) = mean(smalls), mean(larges)
    longest = (
        f"{p} {ms:.0f} ms (x{ms / max(before[p], 0.01):.0f})" for p, ms in after.most_common(3)
    )
    return f"{small:6.0f} ms {large:7.0f} ms  x{large / small:4.1f}  {', '.join(longest)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", nargs="+", default=["cpu", "gfx942", "ascend910b"])
    parser.add_argument("--kernel", nargs="+", default=KERNELS, choices=KERNELS)
    parser.add_argument("--factor", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for target in options.target:
        for name in options.kernel:
            result = compare(name, target, options.factor, options.rounds)
            print(f"{target:11}{name:13}{result}", flush=True)


if __name__ == "__main__":
    main()
