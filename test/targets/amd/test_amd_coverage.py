"""No opcode or modifier in our code rests on the simulator's word alone."""

import re

import pytest
from amd_assembly import build
from amd_directed import DIVISION_STEPS, directed, untested_in

import tdkit
from harness.paths import CORPUS, ROOT


def test_every_row_of_the_simulator_has_a_directed_test():
    tables = "".join(path.read_text() for path in (ROOT / "sim" / "amd").glob("opcodes_*.def"))
    rows = set(re.findall(r"^OP\((\w+)", tables, re.M))
    # A comparison's row serves every condition.
    tested = {re.sub(r"(_cmpk?)_(?!class)[a-z]+_", r"\1_", word) for word in directed()}
    assert len(rows) > 250
    assert rows - tested == DIVISION_STEPS


@pytest.mark.parametrize(
    "kernel", sorted(CORPUS.glob("*/kernel.ttir")), ids=lambda k: k.parent.name
)
def test_all_that_we_emit_has_a_directed_test(kernel):
    assert not untested_in(tdkit.compile(kernel, target="gfx942", stage="hsaco").output)


def test_what_has_no_test_is_noticed():
    source = "v_cubeid_f32 v0, v1, v2, v3 mul:2\ns_endpgm"
    assert untested_in(build("llvm-mc", source)) == {"v_cubeid_f32", "mul"}
