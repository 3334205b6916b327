"""The cycle model and its timeline. These are estimates, so they are the same on every host."""

import itertools
import json

import numpy as np
import pytest
from ascend_snippets import Snippets, load

import tdkit

SNIPPETS = Snippets()
TILES = "auto a = at<Vec<float, 64, 64>>(0), b = at<Vec<float, 64, 64>>(16384);"
LOAD_CYCLES = 16384 / (100.9 * 2**30 / 1850e6)
EXP_CYCLES, EXP_LATENCY = 2 * 16384 / 256, 33

SIDE_BY_SIDE = SNIPPETS.add(f"{TILES} LOAD(a, x) TEXP(b, b);")
IN_TURN = SNIPPETS.add(f"{TILES} LOAD(a, x) ORDER(MTE2, V)\nTEXP(b, a);")
STREAMED = SNIPPETS.add(f"{TILES} TEXP(a, a); TEXP(b, b);")
DRAINED = SNIPPETS.add(f"{TILES} TEXP(a, a); pipe_barrier(PIPE_V); TEXP(b, b);")
READ_BACK = SNIPPETS.add(f"{TILES} TEXP(a, a); ORDER(V, S) a.GetValue(0);")
ACROSS_CORES = SNIPPETS.add(
    f"""
    if (ON_CUBE) {{
      auto l = at<TileLeft<half, 128, 128>>(0); auto r = at<TileRight<half, 128, 128>>(0);
      auto c = at<TileAcc<float, 128, 128>>(0); TMATMUL(c, l, r); SIGNAL(M, 0)
    }} else {{ {TILES} wait_flag_dev(0); LOAD(a, x) }}
    """,
    on="true",
)


@pytest.mark.parametrize(
    ("snippet", "cycles"),
    [
        pytest.param(SIDE_BY_SIDE, LOAD_CYCLES, id="pipes overlap"),
        pytest.param(IN_TURN, LOAD_CYCLES + EXP_CYCLES + EXP_LATENCY, id="a flag stops that"),
        pytest.param(STREAMED, 2 * EXP_CYCLES + EXP_LATENCY, id="latency is hidden"),
        pytest.param(DRAINED, 2 * (EXP_CYCLES + EXP_LATENCY), id="a barrier exposes it"),
        pytest.param(READ_BACK, EXP_CYCLES + EXP_LATENCY + 1, id="the scalar unit waits"),
        pytest.param(ACROSS_CORES, 8**3 + 6 + LOAD_CYCLES, id="a core waits for another"),
    ],
)
def test_cycles(snippet, cycles):
    issue = 3  # At most: a cycle for each instruction that starts a chain.
    assert 0 <= snippet.counters()["cycles"] - round(cycles) <= issue


def test_the_fitted_bandwidths_charge_for_starting_a_transfer(monkeypatch):
    monkeypatch.setenv("TDKIT_SIM_BANDWIDTH", "fitted")
    rate = 247.16 * 16384 / (16384 + 30643) * 2**30 / 1850e6
    assert SIDE_BY_SIDE.counters()["cycles"] == pytest.approx(16384 / rate, abs=3)
    monkeypatch.setenv("TDKIT_SIM_BANDWIDTH", "fast")
    with pytest.raises(tdkit.Error, match="TDKIT_SIM_BANDWIDTH must be flat or fitted"):
        SIDE_BY_SIDE.counters()


def test_blocks_run_side_by_side():
    many, one = ACROSS_CORES.counters(blocks=24), ACROSS_CORES.counters()
    assert many | {"host_waits": 0} == one | {"host_waits": 0}  # That one is a running total.


def test_counters_give_each_pipes_work():
    counters = ACROSS_CORES.counters()
    assert counters["cube_m_cycles"] == 8**3
    assert counters["vector_mte2_cycles"] == round(LOAD_CYCLES)
    assert counters["vector_v_cycles"] == 0


def run_traced(snippet, path):
    kernel = load(SNIPPETS.artifact, trace=path)
    with kernel.device:
        kernel[2](np.zeros(16384, np.int8), np.zeros(1, np.int8), snippet.index)


def test_timeline_has_a_track_for_each_pipe(tmp_path):
    run_traced(IN_TURN, tmp_path / "timeline.json")
    assert [path.name for path in tmp_path.iterdir()] == ["timeline.json"]
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
    launch, *slices = [event for event in events if event["ph"] == "X"]
    assert (names[0, launch["tid"]][:6], launch["name"]) == ("stream", "snippets")
    assert [(names[e["pid"], None], names[e["pid"], e["tid"]], e["name"]) for e in slices] == [
        (f"block {block} vector core 0 (estimated)", *step)
        for block, step in itertools.product((0, 1), [("MTE2", "TLOAD"), ("V", "TEXP")])
    ]
    transfer, exp = slices[:2]
    assert transfer["dur"] == pytest.approx(LOAD_CYCLES / 1850, abs=1e-3)
    assert exp["ts"] == pytest.approx(transfer["ts"] + transfer["dur"], abs=2e-3)
    assert exp["args"]["line"] == IN_TURN.line_of("TEXP")


def test_a_timeline_that_cannot_be_written_is_an_error(tmp_path):
    with pytest.raises(tdkit.Error, match=r"cannot write the timeline .*absent.*No such file"):
        run_traced(IN_TURN, tmp_path / "absent" / "timeline.json")
