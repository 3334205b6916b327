"""No opcode or modifier in our code rests on the simulator's word alone."""

import re

import test_amd_alu
import test_amd_findings
import test_amd_lanes
import test_amd_memory
from amd_assembly import KERNEL, lines_of, vocabulary

from harness.paths import ROOT

# They mean something only as a sequence, which test_amd_expansions.py runs.
DIVISION_STEPS = {
    *(f"v_div_{step}_f{bits}" for step in ("scale", "fmas", "fixup") for bits in (32, 64)),
    "v_div_fixup_f16",
}


def directed():
    modules = (test_amd_alu, test_amd_lanes, test_amd_memory)
    bodies = [KERNEL, *(body for module in modules for body in module.SNIPPETS.names)]
    bodies += [body.replace("@", cure) for _, body, _, cure in test_amd_findings.FAULTS]
    return vocabulary(line for body in bodies for line in lines_of(body))


def test_every_row_of_the_simulator_has_a_directed_test():
    tables = "".join(path.read_text() for path in (ROOT / "sim" / "amd").glob("opcodes_*.def"))
    rows = set(re.findall(r"^OP\((\w+)", tables, re.M))
    # A comparison's row serves every condition.
    tested = {re.sub(r"(_cmpk?)_(?!class)[a-z]+_", r"\1_", word) for word in directed()}
    assert len(rows) > 250
    assert rows - tested == DIVISION_STEPS
