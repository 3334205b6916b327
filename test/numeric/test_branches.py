"""Random graphs of branches, structured and run, against a walk of the graph."""

import random

import numpy as np
import pytest

BITS = 6


def random_graph(generator, size):
    """For each block, the bit of the program id that it tests, and its 0 to 2 later successors."""
    graph = []
    for block in range(size):
        later = range(block + 1, min(block + 5, size))
        count = generator.choice([0, 1, 2, 2, 2, 2]) if later else 0
        graph.append((generator.randrange(BITS), [generator.choice(later) for _ in range(count)]))
    return graph


def walk(graph, program):
    block, trail = 0, 0
    while True:
        bit, successors = graph[block]
        trail = (trail * 31 + block + 1) % 2**32
        if not successors:
            return trail
        block = successors[0 if program >> bit & 1 else -1]


def as_ir(graph):
    lines = ["func.func private @walk(%program: i32, %in0: i32) -> i32 {"]
    lines += ["%c31 = arith.constant 31 : i32"]
    for block, (bit, successors) in enumerate(graph):
        jumps = [f"^b{successor}(%out{block} : i32)" for successor in successors]
        lines += [f"^b{block}(%in{block}: i32):"] if block else []
        lines += [
            f"%mark{block} = arith.constant {block + 1} : i32",
            f"%scaled{block} = arith.muli %in{block}, %c31 : i32",
            f"%out{block} = arith.addi %scaled{block}, %mark{block} : i32",
            f"%bit{block} = arith.constant {bit} : i32",
            f"%shifted{block} = arith.shrui %program, %bit{block} : i32",
            f"%set{block} = arith.trunci %shifted{block} : i32 to i1",
        ]
        ends = [f"return %out{block} : i32", "cf.br ", f"cf.cond_br %set{block}, "]
        lines.append(ends[len(jumps)] + ", ".join(jumps))
    kernel = """}
    func.func @kernel(%trails: !td.ptr<i32>) {
      %program = td.program_id 0
      %zero = arith.constant 0 : i32
      %trail = func.call @walk(%program, %zero) : (i32, i32) -> i32
      %own = td.add_ptr %trails, %program : !td.ptr<i32>, i32
      td.scatter %own, %trail : !td.ptr<i32>
      return
    }"""
    return "\n".join([*lines, kernel])


@pytest.mark.parametrize("size", [3, 6, 12, 30])
def test_each_program_takes_its_own_path(machine, size):
    generator = random.Random(size)
    for _ in range(2 if machine.is_simulated else 12):
        graph = random_graph(generator, size)
        trails = np.zeros(2**BITS, np.uint32)
        machine.run(as_ir(graph), len(trails), trails)
        assert trails.tolist() == [walk(graph, program) for program in range(len(trails))], graph
