"""Planted faults. Each is reported at its line, and the same kernel without it runs clean."""

import re

import numpy as np
import pytest
from ascend_snippets import Snippets

import tdkit

SNIPPETS = Snippets()
FAULTS = []
CHOICE = re.compile(r"\[\[(.*?)\|(.*?)\]\]")

A = "auto a = at<Vec<float, 8, 64>>(0);"
AB = A + " auto b = at<Vec<float, 8, 64>>(2048);"
OPERANDS = """auto m = at<Nz<half, 16, 16>>(0); auto l = at<TileLeft<half, 16, 16>>(0); \
auto r = at<TileRight<half, 16, 16>>(0); auto c = at<TileAcc<float, 16, 16>>(0);"""
FEED = "TEXTRACT(l, m); TEXTRACT(r, m); SETTLE"


def fault(name, message, body, on="ON_FIRST_VECTOR", blocks=1):
    """In `body`, [[wrong|right]] marks the fault and `// here` the line that is reported."""
    wrong, right = (SNIPPETS.add(CHOICE.sub(rf"\{group}", body), on) for group in (1, 2))
    FAULTS.append(pytest.param(wrong, right, message, blocks, id=name))


# fmt: off
# Order within a core.
fault("missing flag pair", r"race: TEXP on V reads UB byte 0, .* write by TLOAD .* on MTE2", f"""
    {AB} LOAD(a, x) [[|ORDER(MTE2, V)]]
    TEXP(b, a);  // here
""")
fault("flag set too early", "race: TEXP", f"""
    {AB} [[SET(MTE2, V) LOAD(a, x)|LOAD(a, x) SET(MTE2, V)]] WAIT(MTE2, V)
    TEXP(b, a);  // here
""")
fault("buffer refilled while it is read", r"race: TLOAD on MTE2 writes .* read by TEXP", f"""
    {AB} LOAD(a, x) ORDER(MTE2, V) TEXP(b, a); [[|ORDER(V, MTE2)]]
    LOAD(a, x)  // here
""")
fault("missing vector barrier", r"race: TEXP on V reads .* on V", f"""
    {AB} TEXPANDS(a, 1); [[|pipe_barrier(PIPE_V);]]
    TEXP(b, a);  // here
""")
LOOKUP = AB + " auto i = at<Vec<int32_t, 8, 64>>(4096), t = at<Vec<int32_t, 8, 64>>(6144);"
fault("index outside its table", "out of bounds: TGATHER has index 512", f"""
    {LOOKUP} TEXPANDS(a, 1); TEXPANDS(i, [[512|511]]); SETTLE
    TGATHER(b, a, i, t);  // here
""")
fault("lookup in place", "overlap: TGATHER", f"""
    {LOOKUP} TEXPANDS(a, 1); TEXPANDS(i, 0); SETTLE
    TGATHER([[a|b]], a, i, t);  // here
""")
fault("load after a store to the same place", "race: TLOAD on MTE2 reads global memory", f"""
    {AB} TEXPANDS(a, 1); SETTLE STORE(a, y) [[|ORDER(MTE3, MTE2)]]
    LOAD(b, y)  // here
""")
fault("scalar write without a flag", r"race: TEXP .* write by SetValue", f"""
    {AB} a.SetValue(3, 1); [[|ORDER(S, V)]]
    TEXP(b, a);  // here
""")
fault("scalar load after a store", "race: a scalar load", f"""
    {A} TEXPANDS(a, 1); SETTLE STORE(a, y) [[|ORDER(MTE3, S)]]
    ascend_sim_read((float *)y + 5);  // here
""")
fault("small products back to back", "race: TMATMUL_ACC", f"""
    {OPERANDS} {FEED} TMATMUL(c, l, r); [[|pipe_barrier(PIPE_M);]]
    TMATMUL_ACC(c, c, l, r);  // here
""", on="ON_CUBE")
fault("wait with no set", "deadlock: wait_flag waits for event 0 from MTE2 to V", """
    [[|SET(MTE2, V)]]
    WAIT(MTE2, V)  // here
""")
fault("flag left set", "leftover flag: set_flag sets event 0 from V to MTE2", """
    SET(V, MTE2)  // here
    [[|WAIT(V, MTE2)]]
""")
fault("flag set twice", "lost flag", """
    SET(V, MTE2) [[|WAIT(V, MTE2)]]
    SET(V, MTE2)  // here
    WAIT(V, MTE2)
""")
fault("ninth event id", "event ids 0 to 7, not 8", """
    auto id = event_t([[8|7]]);
    set_flag(PIPE_V, PIPE_S, id); wait_flag(PIPE_V, PIPE_S, id);  // here
""")
fault("event that the library uses", "TROWEXPAND uses event 0 between S and V", f"""
    {A} auto column = at<Column<float, 8>>(4096); SET(S, V) [[|WAIT(S, V)]]
    TROWEXPAND(a, column);  // here
""")

# Order between cores.
EXCHANGE = f"""
    if (ON_CUBE) {{{{ {OPERANDS} TEXPANDS(m, 1); SETTLE {FEED} TMATMUL(c, l, r); SETTLE
      STORE(c, work) {{signal}} }}}} else {{{{ auto s = at<Vec<float, 16, 16>>(0); {{wait}}
      LOAD(s, work) }}}}  // here
"""
fault("no cross-core flag", r"race: TLOAD .* TSTORE .* on FIX of cube core",
      EXCHANGE.format(signal="[[|SIGNAL(FIX, 0)]]", wait="[[|wait_flag_dev(0);]]"), on="true")
fault("cross-core flag from the wrong pipe", "race: TLOAD",
      EXCHANGE.format(signal="[[SIGNAL(M, 0)|SIGNAL(FIX, 0)]]", wait="wait_flag_dev(0);"),
      on="true")
fault("only one vector core answers", r"deadlock: wait_flag_dev .* flag 3, .*cube core", """
    if ([[ON_FIRST_VECTOR|!ON_CUBE]]) SIGNAL(MTE3, 3)
    if (ON_CUBE) wait_flag_dev(3);  // here
""", on="true")
fault("each core waits for the other", r"deadlock: .*cube core.*\n.*vector core 0.*\n.*core 1", """
    if (ON_CUBE) { [[|SIGNAL(FIX, 1)]] wait_flag_dev(0); [[SIGNAL(FIX, 1)|]] }  // here
    else { wait_flag_dev(1); SIGNAL(MTE3, 0) }
""", on="true")
fault("cross-core flag left set", "leftover flag: ffts_cross_core_sync", """
    if (ON_CUBE) SIGNAL(FIX, 2)  // here
    if ([[ON_FIRST_VECTOR|!ON_CUBE]]) wait_flag_dev(2);
""", on="true")
fault("counter past 15", "lost flag: .* past its limit of 15", """
    for (int i = 0; i < [[16|15]]; ++i) {
      if (ON_CUBE) { SIGNAL(FIX, 0) } else wait_flag_dev(0); }  // here
""", on="true")
fault("counter past 15 if the receiver is slow", "lost flag", """
    if (ON_CUBE) { wait_flag_dev(2); [[SIGNAL(FIX, 0)|]] wait_flag_dev(1); [[|SIGNAL(FIX, 0)]] }
    for (int i = 0; i < 15; ++i) if (ON_CUBE) wait_flag_dev(1); else SIGNAL(MTE3, 1)
    if (!ON_CUBE) { SIGNAL(MTE3, 2) wait_flag_dev(0); SIGNAL(MTE3, 1) }  // here
""", on="true")
fault("flag that the library claims", "flags 0 to 10, not 11", """
    if (ON_CUBE) { SIGNAL(FIX, [[11|10]]) } else wait_flag_dev(10);  // here
""", on="true")
fault("wrong control address", "not the address from rtGetC2cCtrlAddr", """
    set_ffts_base_addr([[0|control]]);  // here
""")
fault("both vector cores write one element", r"race: TSTORE .* of vector core 0", """
    auto t = at<Part<float, 1, 8, 1, 3>>(0); TEXPANDS(t, 1 + get_subblockid()); SETTLE
    STORE(t, y + get_subblockid() * [[8|12]])  // here
""", on="!ON_CUBE")
fault("vector cores that do not meet", r"race: TSTORE .* read by TLOAD", f"""
    {A} LOAD(a, y) SETTLE [[|ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(1, 4)); wait_flag_dev(4);]]
    if (get_subblockid() == 1) STORE(a, y)  // here
""", on="!ON_CUBE")
fault("blocks share a workspace", r"race: TSTORE .* of block 0 \(vector core 0 of block 1", f"""
    {A} TEXPANDS(a, 1); SETTLE auto *mine = work + [[0|get_block_idx() * 2048]];
    STORE(a, mine) SETTLE LOAD(a, mine)  // here
""", blocks=2)

# Tails.
fault("tail not zero-filled in UB", "stale data: TSTORE", """
    auto part = at<Part<float, 8, 32, 5, 11, PadValue::Zero>>(0);
    auto whole = at<Vec<float, 8, 32, PadValue::Zero>>(0);
    LOAD(part, x) SETTLE [[|TFILLPAD_INPLACE(whole, part);]] SETTLE TMULS(whole, whole, 0); SETTLE
    STORE(whole, y)  // here
""")
fault("rest of a block not padded", "stale data", """
    auto whole = at<Vec<float, 8, 16>>(0); TEXPANDS(whole, 0); SETTLE
    auto part = at<Part<float, 8, 16, 8, 11, PadValue::[[Null|Zero]]>>(0); LOAD(part, x) SETTLE
    STORE(whole, y)  // here
""")
fault("tail not zero-filled in L1", "stale data: TSTORE", f"""
    {OPERANDS} auto part = at<Nz<half, 16, 16, 9, 16>>(0);
    LOAD(part, y) [[|TFILLPAD(part, part);]] SETTLE {FEED} TMATMUL(c, l, r); SETTLE
    STORE(c, y)  // here
""", on="ON_CUBE")
fault("padding that is put in before the load", "stale data: TSTORE", """
    auto whole = at<Vec<float, 8, 16, PadValue::Zero>>(0); TEXPANDS(whole, 0); SETTLE
    auto part = at<Part<float, 8, 16, 5, 16, PadValue::Zero>>(0); LOAD(part, x) SETTLE
    [[|TFILLPAD_INPLACE(whole, part); SETTLE]]
    STORE(whole, y)  // here
""")
fault("padding that is put in L1 before the load", "stale data: TSTORE", f"""
    {OPERANDS} auto part = at<Nz<half, 16, 16, 9, 16>>(0); TEXPANDS(m, 0); SETTLE
    LOAD(part, y) SETTLE [[|TFILLPAD(part, part);]] SETTLE {FEED} TMATMUL(c, l, r); SETTLE
    STORE(c, y)  // here
""", on="ON_CUBE")
fault("stale NaN through a narrower type", "stale data", f"""
    {A} auto h = at<Vec<bfloat16_t, 8, 64>>(4096); [[|TEXPANDS(a, 0);]] SETTLE
    TEXP(a, a); SETTLE TCVT(h, a, RoundMode::CAST_RINT); SETTLE
    STORE(h, y)  // here
""")

# Addresses.
fault("tile past 192 KiB", "out of bounds: .* past the end at 196608", """
    Part<float, 8, 64, 1, 64> t; TASSIGN<192 * 1024 - [[2016|2048]]>(t);
    TEXPANDS(t, 0);  // here
""")
fault("run-time address past L0C", "out of bounds: .* L0C .* 131072", f"""
    {OPERANDS} TASSIGN(c, 128 * 1024 - [[992|1024]]);
    TMATMUL(c, l, r);  // here
""", on="ON_CUBE")
fault("last batch of rows done in full", "out of bounds: TROWEXPANDMUL writes 480 rows", """
    auto t = at<Vec<float, [[473|472]], 8>>(0); auto column = at<Column<float, 480>>(16384);
    TROWEXPANDMUL(t, t, column);  // here
""")
fault("misaligned tile", "UB byte 16, which is not aligned", """
    auto t = at<Vec<float, 8, 64>>([[16|32]]);
    TEXPANDS(t, 0);  // here
""")
fault("tile never placed", "TASSIGN has not placed", """
    Vec<float, 8, 64> t; [[|TASSIGN<0>(t);]]
    TEXPANDS(t, 0);  // here
""")
fault("load past the tensor", "out of bounds: TLOAD", f"""
    {A}
    LOAD(a, x + 16384 - [[2044|2048]])  // here
""")
fault("scalar load past the tensor", "out of bounds: a scalar load", """
    ascend_sim_read((float *)x + [[4096|4095]]);  // here
""")
fault("element past the tile", "index 512, outside its 8x64 tile", f"""
    {A}
    a.GetValue([[512|511]]);  // here
""")
fault("scratch over its source", "overlap: TROWSUM has scratch", """
    auto s = at<Vec<float, 8, 128>>(0); auto sum = at<Column<float, 8>>(8192);
    auto scratch = at<Vec<float, 8, 64>>([[2048|4096]]);
    TROWSUM(sum, s, scratch);  // here
""")
fault("operands that overlap in part", "overlap: TEXP has operands", f"""
    {A} auto b = at<Vec<float, 8, 64>>([[32|0]]);
    TEXP(b, a);  // here
""")
fault("live tiles that overlap", r"overlap: TEXP reads .* TEXPANDS at line \d+ has", f"""
    {A} auto b = at<Vec<float, 8, 64>>([[1024|2048]]);
    TEXPANDS(a, 1); SETTLE TEXPANDS(b, 2); SETTLE
    TEXP(a, a);  // here
""")
fault("live tile under the library's scratch", "overlap: .* with scratch values", f"""
    {A} auto column = at<Column<float, 8>>(4096); auto b = at<Vec<float, 8, 64>>([[184|182]] << 10);
    TEXPANDS(b, 2); SETTLE TROWEXPANDMUL(a, a, column); SETTLE
    TEXP(b, b);  // here
""")

# Types, layouts and moves.
fault("L0C to UB", "TMOV uses UB, which this core lacks", f"""
    {OPERANDS} auto to = at<[[Vec<float|Nz<half]], 16, 16>>(0);
    TMOV(to, c);  // here
""", on="ON_CUBE")
fault("L0A to L0B", "cannot move L0A to L0B", f"""
    {OPERANDS}
    TMOV(r, [[l|m]]);  // here
""", on="ON_CUBE")
fault("exp on bf16", "TEXP does not take bf16", """
    auto t = at<Vec<[[bfloat16_t|half]], 8, 16>>(0);
    TEXP(t, t);  // here
""")
fault("ordering of integers", "TCMPS does not take i32", """
    auto t = at<Vec<int32_t, 1, 64>>(0); auto mask = at<Vec<uint8_t, 1, 32>>(256);
    TCMPS(mask, t, 0, CmpMode::[[LT|EQ]]);  // here
""")
fault("f16 straight to bf16", "cannot convert f16 to bf16", """
    auto h = at<Vec<half, 1, 16>>(0); auto t = at<Vec<[[bfloat16_t|float]], 1, 16>>(64);
    TCVT(t, h, RoundMode::CAST_RINT);  // here
""")
fault("row not a multiple of 32 bytes", "rows of 48 bytes, not a multiple of 32", """
    auto t = at<Vec<float, 8, [[12|16]]>>(0);
    TEXPANDS(t, 0);  // here
""")
fault("part of a fractal", "8x16 tile, which is not whole fractals", """
    auto t = at<Nz<half, [[8|16]], 16>>(0);
    LOAD(t, x)  // here
""", on="ON_CUBE")
fault("extract from mid-fractal", "multiples of 16x16", f"""
    {OPERANDS} auto wide = at<Nz<half, 16, 32>>(0);
    TEXTRACT(l, wide, 0, [[8|16]]);  // here
""", on="ON_CUBE")
fault("padding a ZN tile", "pads only NZ tiles", """
    auto t = at<[[Zn|Nz]]<half, 16, 16>>(0);
    TFILLPAD(t, t);  // here
""", on="ON_CUBE")
fault("product narrower than its tile", "do not round up", """
    auto l = at<TileLeft<half, 16, 32, 16, [[16|17]]>>(0); auto r = at<TileRight<half, 32, 16>>(0);
    auto c = at<TileAcc<float, 16, 16>>(0);
    TMATMUL(c, l, r);  // here
""", on="ON_CUBE")
fault("stride past 16 bits", "stride of 1 to 65535 elements here, not 65536", """
    auto t = at<Nz<int8_t, 16, 32, 2, 1>>(0);
    LOAD(t, work, [[65536|65535]])  // here
""", on="ON_CUBE")
fault("empty region", "valid region is 0x8", """
    Part<float, 8, 8, DYNAMIC, DYNAMIC> t([[0|1]], 8); TASSIGN<0>(t);
    LOAD(t, x)  // here
""")
fault("view and tile disagree", "shape is not the tile's valid 8x64", f"""
    {A} View<float> from((float *)x, {{[[7|8]], 64}}, {{64}});
    TLOAD(a, from);  // here
""")
fault("vector barrier on the cube core", "needs pipe V, which this core lacks", """
    pipe_barrier([[PIPE_V|PIPE_M]]);  // here
""", on="ON_CUBE")
# fmt: on


@pytest.mark.parametrize(("wrong", "right", "message", "blocks"), FAULTS)
def test_fault_is_reported_at_its_line(wrong, right, message, blocks):
    with pytest.raises(tdkit.Error, match=message) as caught:
        wrong(blocks=blocks)
    assert f"stopped at snippets.cpp:{wrong.line_of('// here')}: " in str(caught.value)
    right(blocks=blocks)


COPY = SNIPPETS.add(f"{A} LOAD(a, x) ORDER(MTE2, MTE3) STORE(a, y)", on="!ON_CUBE")
CHAIN = SNIPPETS.add(f"{A} LOAD(a, x) ORDER(MTE2, V) ORDER(V, MTE3) STORE(a, y)")


def test_cores_and_blocks_may_store_the_same_values():
    data = np.arange(512, dtype=np.float32)
    np.testing.assert_array_equal(COPY(data, shape=512, blocks=3), data)


def test_order_is_transitive():
    data = np.arange(512, dtype=np.float32)
    np.testing.assert_array_equal(CHAIN(data, shape=512), data)


def test_an_input_may_hold_the_nan_that_marks_stale_bytes():
    data = np.full(1024, 0xFFDA, np.uint16)
    np.testing.assert_array_equal(CHAIN(data, dtype=np.uint16, shape=1024), data)
