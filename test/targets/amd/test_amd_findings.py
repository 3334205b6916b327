"""Each kind of fault is found in the smallest program that has it, and not in its nearest cure."""

import ctypes
import dataclasses
from contextlib import ExitStack

import numpy as np
import pytest
from amd_assembly import Snippets, build, random_registers
from hip_library import HipError, Simulator

SNIPPETS = Snippets()

LOAD = "v_mov_b32 v2, 0; global_load_dword v10, v2, s[8:9]; global_load_dword v11, v2, s[8:9];"
SCALAR_LOADS = "s_load_dword s20, s[8:9], 0; s_load_dword s21, s[8:9], 0;"
# v2 is this thread's dword of LDS, and v3 that of the same lane in the other wave.
LDS = "v_lshlrev_b32 v2, 2, v0; v_xor_b32 v3, 256, v2; ds_write_b32 v2, v4;"
WAIT = "s_waitcnt lgkmcnt(0);"
SYNC = WAIT + "s_barrier;"
RACE = LDS + SYNC + "ds_write_b32 v2, v5; @ ds_read_b32 v10, v3"
FILL_COUNTER = ".rept @; {}; .endr; v_mov_b32 v13, v11"
SHARED = "v_mov_b32 v2, 0;"
BUFFER = "s_mov_b64 s[12:13], s[8:9]; s_mov_b32 s14, 16; s_mov_b32 s15, 0x27000; v_mov_b32 v2, 12;"

# The finding, a program, the part of it that is wrong, and what cures it.
FAULTS = [
    ("unknown operand", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, @, 1), 1", "9", "23"),
    ("missing wait", LOAD + "@; v_mov_b32 v12, v10", "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)"),
    ("missing wait", LOAD + "@; v_mov_b32 v11, 0", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"),
    ("missing wait", SCALAR_LOADS + "s_waitcnt lgkmcnt(@); v_mov_b32 v10, s20", "1", "0"),
    ("missing wait", LDS + "ds_read_b32 v10, v2; @; v_mov_b32 v11, v10", "", WAIT),
    ("LDS race", RACE, WAIT, SYNC),
    ("missing wait", LOAD + FILL_COUNTER.format("global_load_dword v12, v2, s[8:9]"), "62", "63"),
    (
        "missing wait",
        LDS + "ds_read_b32 v11, v2;" + FILL_COUNTER.format("ds_read_b32 v12, v2"),
        "14",
        "15",
    ),
    ("LDS race", RACE, "s_barrier;" + WAIT, SYNC),
    ("LDS race", LDS + SYNC + "ds_read_b32 v10, v3; @ ds_write_b32 v2, v5", WAIT, SYNC),
    ("LDS race", LDS + SYNC + "ds_read_b32 v10, v3; @ ds_write_b32 v2, v5", "s_barrier;", SYNC),
    ("LDS race", SHARED + "v_mov_b32 v3, @; ds_write_b32 v2, v3; ds_read_b32 v10, v2", "v0", "7"),
    ("LDS race", LDS + SYNC + SHARED + "ds_add_u32 v2, v4; @ ds_read_b32 v10, v2", "", SYNC),
    ("LDS race", "v_lshrrev_b32 v2, 6, v0; ds_write_@ v2, v4", "b16", "b8"),
    (
        "stray address.*offset 253 .*256 bytes",
        SHARED + "global_load_dword v10, v2, s[8:9] offset:@",
        "253",
        "252",
    ),
    ("stray address.*offset -1 ", SHARED + "global_store_byte v2, v4, s[8:9] offset:@", "-1", "0"),
    ("stray address.*read-only", SHARED + "global_store_dword v2, v4, @", "s[0:1]", "s[8:9]"),
    ("stray address", "s_load_dword s20, s[8:9], @", "256", "252"),
    ("stray address.*aligned", SHARED + "global_atomic_add v2, v4, s[8:9] offset:@", "2", "4"),
    ("stray address.*LDS", SHARED + "ds_read_b64 v[40:41], v2 offset:@", "4092", "4088"),
    ("stray address.*scratch", "scratch_store_dword off, v4, off offset:@", "64", "60"),
    ("stray address.*jump", "s_mov_b64 s[20:21], 0; @", "s_setpc_b64 s[20:21]", ""),
    ("stray register", "v_mov_b32 @, 0", "v64", "v62"),
    ("stray register", "v_accvgpr_write_b32 @, 0", "a32", "a31"),
    ("unset data.*stores", "v_mov_b32 v40, v41; v_add_f32 v10, @, v2", "v40", "v4"),
    (
        "unset data.*stores",
        "v_mov_b32_sdwa v40, v2 dst_sel:WORD_0; v_and_b32 v10, @, v40",
        "0x1ffff",
        "0xffff",
    ),
    ("unset data.*stores", "s_mov_b64 vcc, @; v_cndmask_b32 v10, v2, v40, vcc", "4", "0"),
    ("unset data.*stores", "v_mul_f32 v10, 0, @", "v40", "v0"),
    ("unset data.*stores", LDS + "ds_read_b32 v10, v2 offset:@", "1024", "0"),
    (
        "unset data.*stores",
        "scratch_store_dword off, v4, off; scratch_load_dword v10, off, off offset:@",
        "4",
        "0",
    ),
    (
        "unset data.*stores",
        "s_load_dwordx8 s[20:27], s[0:1], 0;" + WAIT + "v_mov_b32 v10, @",
        "s24",
        "s23",
    ),
    ("unset data.*address", SHARED + "global_load_dword v10, @, s[8:9]", "v40", "v2"),
    ("unset data.*branch", "s_cmp_lt_i32 @, 0; s_cbranch_scc1 0", "s40", "s8"),
    ("unset data.*lanes", "s_mov_b32 exec_lo, @", "s40", "s8"),
    ("scalar offset", BUFFER + "buffer_load_dword v10, v2, s[12:15], @ offen", "4", "0"),
    (
        "wraps",
        BUFFER + "v_mov_b32 v2, @; buffer_load_dwordx2 v[10:11], v2, s[12:15], 0 offen",
        "-4",
        "-8",
    ),
    (
        "plain buffer",
        BUFFER + "s_mov_b32 s15, @; buffer_load_dword v10, v2, s[12:15], 0 offen",
        "0",
        "0x20000",
    ),
    ("unknown opcode v_cubeid_f32", "@ v10, v2, v3, v4", "v_cubeid_f32", "v_fma_f32"),
    ("unknown opcode: 0xffffffff", "@", ".long -1", ""),
    ("unknown operand or modifier mul", "v_add_f32_e64 v10, v2, v3 @", "mul:2", "clamp"),
    (
        "unknown operand or modifier src_shared_base",
        "s_mov_b64 s[20:21], @",
        "src_shared_base",
        "vcc",
    ),
    ("trap 2", "@", "s_trap 2", ""),
]


@pytest.mark.parametrize(
    ("finding", "wrong", "cured"),
    [
        (finding, SNIPPETS.add(body.replace("@", wrong)), SNIPPETS.add(body.replace("@", cure)))
        for finding, body, wrong, cure in FAULTS
    ],
)
def test_fault(finding, wrong, cured):
    with pytest.raises(HipError, match=finding):
        SNIPPETS.run(wrong, random_registers(128))
    SNIPPETS.run(cured, random_registers(128))


def test_finding_says_where():
    with pytest.raises(HipError) as raised:
        SNIPPETS.run(RACE.replace("@", WAIT), random_registers(128))
    for part in ("`ds_read_b32 v10, v3` at 0x", "`ds_write_b32 v2, v5`", "(0, 0, 0), wave 1"):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "absent"}, "no kernel called absent"),
        ({"hsaco": b"text"}, "not an ELF file"),
        ({"threads": 320}, "at most 256 threads"),
        ({"grid": (2**26, 1, 1)}, "axis 0 has 4294967296 threads"),
        ({"dynamic_lds_bytes": 65536}, "69632 bytes of LDS"),
        ({"arguments": [np.uint64(0)]}, "takes 16 bytes of arguments, but was given 8"),
    ],
)
def test_bad_launch(change, message):
    launch = SNIPPETS.launch("", random_registers())
    with pytest.raises(HipError, match=message):
        Simulator().run(dataclasses.replace(launch, **change))


def test_code_for_another_chip():
    with pytest.raises(HipError, match="not for gfx942"):
        Simulator().create("hipModuleLoadData", build("llvm-mc", "s_endpgm", chip="gfx90a"))


def test_any_failure_to_load_has_the_same_code_as_in_hip():
    library = Simulator().library
    result = library.hipModuleLoadData(ctypes.byref(ctypes.c_void_p()), bytes(4096))
    library.hipGetErrorName.restype = ctypes.c_char_p
    assert library.hipGetErrorName(result) == b"hipErrorNoBinaryForGpu"


@pytest.mark.parametrize("function", ["td_sim_visit_counters", "td_sim_visit_instructions"])
def test_a_visitor_may_unload_the_kernel(function):
    simulator, stack, visits = Simulator(), ExitStack(), []
    launch = simulator.prepare(SNIPPETS.launch("", random_registers()), stack)
    simulator.call("hipModuleLaunchKernel", *launch)
    visitor = ctypes.CFUNCTYPE(None)(lambda: visits.append(stack.close()))
    getattr(simulator.library, function)(visitor, None)
    assert len(visits) > 5
