"""tdkit.Graph, on the CPU and on both simulators. test/unit/runtime has the C side."""

import gc
import json
import random
import runpy
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import tdkit
from harness.paths import ROOT

pytestmark = pytest.mark.triton
TARGETS = ["cpu", "gfx942", "ascend910b"]

# target = 3 * target + source, in blocks of 8x8. It fails if `allowed` is 0.
BLEND = """func.func @blend(%source: !td.desc<8x8xf32>, %target: !td.desc<8x8xf32>, %allowed: i32) {
  %0 = arith.constant 0 : i32
  %three = arith.constant dense<3.0> : tensor<8x8xf32>
  CHECK
  %term = td.load %source[%0, %0] : !td.desc<8x8xf32>
  %old = td.load %target[%0, %0] : !td.desc<8x8xf32>
  %scaled = arith.mulf %old, %three : tensor<8x8xf32>
  %new = arith.addf %scaled, %term : tensor<8x8xf32>
  td.store %target[%0, %0], %new : !td.desc<8x8xf32>
  return
}"""
CHECK = """%holds = arith.cmpi ne, %allowed, %0 : i32
  td.assert %holds, "not allowed" : i1 loc("blend.py":9:1)"""


def load_blend(device, checks=False):
    source = BLEND.replace("CHECK", CHECK if checks else "")
    kernel = tdkit.Kernel(tdkit.compile(source, target=device.target).output, device)

    def blend(source, target, allowed=1):
        kernel[1](tdkit.Descriptor(source), tdkit.Descriptor(target), allowed)

    return blend


@pytest.fixture(scope="module", params=TARGETS)
def blends(request):
    """The device, and the kernel without and with its assert."""
    with tdkit.Device(request.param, simulate=request.param != "cpu") as device:
        yield device, load_blend(device), load_blend(device, checks=True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["paged_attention", "split_gemm", "products_and_sums"])
def test_example(activate, capsys, name, target):
    runpy.run_path(ROOT / f"examples/graphs/{name}.py")["main"](target)
    assert capsys.readouterr().out == "matches PyTorch\n"


def random_block(rng):
    row, column = rng.randrange(24), rng.randrange(24)
    return np.s_[row : row + rng.randint(1, 8), column : column + rng.randint(1, 8)]


def expect_blend(matrix, source, target):
    term, (rows, columns) = np.zeros((8, 8), np.float32), matrix[target].shape
    term[: matrix[source].shape[0], : matrix[source].shape[1]] = matrix[source]
    matrix[target] = 3 * matrix[target] + term[:rows, :columns]


def check_random_graph(blends, seed, length):
    """Small whole numbers keep the sums exact. A simulator also reports any missing event."""
    _, blend, checked = blends
    rng = random.Random(seed)
    matrix = np.random.default_rng(seed).integers(0, 3, (32, 32)).astype(np.float32)
    expected, spoilt_reads, spoilt_writes = matrix.copy(), *np.zeros((2, 32, 32), bool)
    first_failure = None
    with tdkit.Graph() as graph:
        for number in range(length):
            source, target = random_block(rng), random_block(rng)
            while np.shares_memory(matrix[source], matrix[target]):
                source = random_block(rng)
            fails = seed % 2 and rng.random() < 0.1
            kernel = checked if fails or rng.random() < 0.2 else blend
            kernel(matrix[source], matrix[target], int(not fails))
            left_out = spoilt_writes[source].any() or (spoilt_reads | spoilt_writes)[target].any()
            if left_out or fails:
                spoilt_reads[source] = spoilt_writes[target] = True
            else:
                expect_blend(expected, source, target)
            if fails and first_failure is None:
                first_failure = number
    if first_failure is None:
        graph.run()
    else:
        with pytest.raises(tdkit.Error, match=rf"^blend.py:9: .*\nin launch {first_failure} "):
            graph.run()
    np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("seeds", [30, pytest.param(2000, marks=pytest.mark.slow)])
def test_random_graphs(blends, seeds):
    for seed in range(seeds):
        check_random_graph(blends, seed, 40)


def test_more_waits_between_streams_than_there_are_events(blends):
    """The simulators report a wait that is lost when the events are used again."""
    device, blend, _ = blends
    cells = np.zeros((2, 4, 1, 1), np.float32)
    with tdkit.Graph() as graph:
        for step in range(1400):
            side, cell = step // 4 % 2, step % 4
            blend(cells[side, (cell + 1) % 4], cells[1 - side, cell])
    before = device.counters().get("host_waits", 0)
    graph.run()
    assert device.counters().get("host_waits", 0) - before < 30


def test_a_failure_does_not_spread_through_the_ring(blends):
    _, blend, checked = blends
    ones, results = np.ones((8, 8), np.float32), np.zeros((2, 8, 8), np.float32)
    with tdkit.Graph(ring_bytes=256) as graph:
        checked(ones, graph.temporary((8, 8), np.float32), 0)
        blend(graph.temporary((8, 8), np.float32)[:0], results[0])
        blend(ones, results[0])
    with pytest.raises(tdkit.Error, match=r"launch 0 .* 'blend': .*test_graphs.py:\d+$") as failure:
        graph.run()
    assert failure.value.status == "kernel_failed"
    assert results.sum((1, 2)).tolist() == [64, 0]


@pytest.mark.parametrize("target", TARGETS)
def test_the_trace_shows_what_ran_beside_what(tmp_path, target):
    path, matrix = tmp_path / "trace.json", np.zeros((8, 32), np.float32)
    with tdkit.Device(target, simulate=target != "cpu", trace=path) as device:
        blend = load_blend(device)
        with tdkit.Graph() as graph:
            blend(matrix[:, :8], matrix[:, 8:16])
            blend(matrix[:, :8], matrix[:, 16:24])
            blend(matrix[:, 8:16], matrix[:, 24:])
        graph.run()
    events = json.loads(path.read_text())
    events = events if target == "cpu" else events["traceEvents"]
    slices = [each for each in events if each["ph"] == "X" and each["name"] == "blend"]
    if target != "cpu":
        first, second, third = slices
        assert first["tid"] == third["tid"] != second["tid"]
        assert second["ts"] < first["ts"] + first["dur"] <= third["ts"] + 1e-3
        return
    launches = {each["args"]["launch"]: each for each in slices if "launch" in each["args"]}
    assert sorted(launches) == [0, 1, 2]
    assert "test_graphs.py:" in launches[0]["args"]["label"]
    start, end = ([each for each in events if each["ph"] == phase] for phase in "sf")
    assert len(start) == len(end) == 1
    assert start[0]["id"] == end[0]["id"]
    for (point,), launch in (start, launches[0]), (end, launches[2]):
        assert point["tid"] == launch["tid"]
        assert launch["ts"] <= point["ts"] <= launch["ts"] + launch["dur"]


@triton.jit
def increment(x, BLOCK: tl.constexpr):
    at = x + tl.arange(0, BLOCK)
    tl.store(at, tl.load(at) + 1)


@triton.jit
def copy(x, out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), tl.load(x + tl.arange(0, BLOCK)))


@triton.jit
def meet(arrived, seen):
    tl.atomic_add(arrived, 1)
    count = 0
    while count < tl.num_programs(0):
        count = tl.atomic_add(arrived, 0)
    tl.store(seen + tl.program_id(0), count)


@pytest.mark.parametrize("target", ["cpu", "gfx942"])
def test_programs_that_wait_for_each_other(activate, target):
    activate(target, simulate=target != "cpu")
    programs = torch.get_num_threads() if target == "cpu" else 3
    arrived, seen = (torch.zeros(size, dtype=torch.int32) for size in (1, programs))
    with tdkit.Graph() as graph:
        with pytest.raises(tdkit.Error, match="cannot start together"):
            meet[(100_000,)](arrived, seen, launch_cooperative_grid=True)
        meet[(programs,)](arrived, seen, launch_cooperative_grid=True)
    graph.run()
    assert seen.tolist() == [programs] * programs


def test_together_outside_a_graph(blends):
    device = blends[0]
    empty = tdkit.compile("func.func @empty() { return }", target=device.target)
    kernel = tdkit.Kernel(empty.output, device)
    kernel.launch(device.concurrency, together=True)
    with pytest.raises(tdkit.Error, match="cannot start together"):
        kernel.launch(100_000, together=True)
    with pytest.raises(tdkit.Error, match="takes no stream"):
        kernel.launch(1, together=True, stream=0)


def test_a_graph_keeps_its_tensors_and_notices_a_resize(activate):
    x, out = torch.ones(64), torch.zeros(64)
    storage = weakref.ref(x.untyped_storage())
    with tdkit.Graph() as graph:
        copy[(1,)](x, out, 64)
    del x
    gc.collect()
    assert storage() is not None
    assert not out.any()
    graph.run()
    assert out.all()
    out.resize_(1 << 20)
    with pytest.raises(tdkit.Error, match="resized"):
        graph.run()
    del graph
    gc.collect()
    assert storage() is None


def test_a_graph_with_temporaries_is_freed_at_once(activate):
    x = torch.ones(64)
    storage = weakref.ref(x.untyped_storage())
    copy[(1,)](x, x, 64)  # Triton's compiler leaves cycles of its own.
    gc.collect()
    gc.disable()
    try:
        with tdkit.Graph() as graph:
            copy[(1,)](x, graph.temporary(64, torch.float32), 64)
        graph.run()
        del graph, x
        assert storage() is None
    finally:
        gc.enable()


def test_a_resized_array_is_an_error(blends):
    source, target = (np.zeros((8, 8), np.float32) for _ in range(2))
    with tdkit.Graph() as graph:
        blends[1](source, target)
    source.flags.writeable = False
    graph.run()
    source.flags.writeable = True
    source.resize((9, 8), refcheck=False)
    with pytest.raises(tdkit.Error, match="resized"):
        graph.run()


def test_threads_take_turns_to_run_a_graph(blends):
    """On an accelerator, each run maps the arrays anew."""
    ones, total = np.ones((2, 8, 8), np.float32)
    with tdkit.Graph() as graph:
        blends[1](ones, total)
        for _ in range(20):  # These make a run last until the next has begun.
            blends[1](ones, graph.temporary((8, 8), np.float32))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: graph.run(), range(12)))
    assert (total == (3**13 - 1) // 2).all()


def test_a_tensor_covers_its_whole_storage(activate):
    @triton.jit
    def fail_beyond(x):
        tl.store(x + 64, 1.0)
        tl.device_assert(tl.load(x) < 0, "not negative")

    x, other = torch.zeros(128), torch.zeros(64)
    with tdkit.Graph() as graph:
        fail_beyond[(1,)](x[:64], debug=True)
        increment[(1,)](x[64:], 64)
        increment[(1,)](other, 64)
    with pytest.raises(tdkit.Error, match="not negative"):
        graph.run()
    assert x.sum() == 1
    assert other.all()


def test_only_this_thread_is_recorded_and_a_graph_can_grow(activate):
    x = torch.zeros(64)
    with tdkit.Graph() as graph:
        increment[(1,)](x, 64)
        thread = threading.Thread(target=increment[(1,)], args=(x, 64))
        thread.start()
        thread.join()
        with pytest.raises(tdkit.Error, match="already"), tdkit.Graph():
            pass
    graph.run()
    with graph:
        increment[(1,)](x, 64)
    graph.run()
    assert x.tolist() == [4] * 64


@pytest.mark.parametrize("check", [False, True])
def test_views_of_a_temporary(activate, check):
    activate(check=check)
    x, out = torch.randn(2, 64), torch.zeros(128)
    with tdkit.Graph() as graph:
        both = graph.temporary((2, 64), torch.float32)
        copy[(1,)](x[0], both[-1], 64)
        copy[(1,)](x[1], both[:1, 0], 64)
        copy[(1,)](both, out, 128)
        with pytest.raises(tdkit.Error, match="can never fit"):
            copy[(1,)](x, graph.temporary(1 << 30, torch.float32), 64)
    graph.run()
    assert torch.equal(out, x.flip(0).flatten())
    with pytest.raises(tdkit.Error, match="only while its graph is recording"):
        copy[(1,)](both, out, 128)


def test_the_autotuner_s_trials_are_not_recorded(activate):
    configs = [triton.Config({"BLOCK": block}) for block in (32, 64)]
    tuned, x = triton.autotune(configs, key=[])(increment), torch.zeros(64)
    with tdkit.Graph() as graph, pytest.warns(RuntimeWarning, match="recorded untuned"):
        tuned[(1,)](x)
    graph.run()
    assert x.tolist() == [1] * 32 + [0] * 32
    assert tuned.best_config is configs[0]
    assert not tuned.cache


def test_a_closed_device_is_an_error():
    with tdkit.Device() as device, tdkit.Graph() as graph:
        load_blend(device)(*np.zeros((2, 8, 8), np.float32))
    with pytest.raises(tdkit.Error, match="closed"):
        graph.run()
