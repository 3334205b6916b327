"""The opcodes and modifiers that the simulator's directed tests cover."""

import functools

import test_amd_alu
import test_amd_findings
import test_amd_lanes
import test_amd_memory
from amd_assembly import KERNEL, disassemble, lines_of, vocabulary

# They mean something only as a sequence, which test_amd_expansions.py runs.
DIVISION_STEPS = {
    *(f"v_div_{step}_f{bits}" for step in ("scale", "fmas", "fixup") for bits in (32, 64)),
    "v_div_fixup_f16",
}


@functools.cache
def directed():
    modules = (test_amd_alu, test_amd_lanes, test_amd_memory)
    bodies = [KERNEL, *(body for module in modules for body in module.SNIPPETS.names)]
    bodies += [body.replace("@", cure) for _, body, _, cure in test_amd_findings.FAULTS]
    return vocabulary(line for body in bodies for line in lines_of(body))


def untested_in(hsaco):
    instructions = disassemble(hsaco)
    assert "s_endpgm" in instructions
    return vocabulary(instructions) - directed() - DIVISION_STEPS
