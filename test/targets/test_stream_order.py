"""Several streams on each simulator: the check of their order, their counters and timelines."""

import contextlib
import ctypes
import json
import random
import re

import pytest

import tdkit
from harness.paths import BUILD
from harness.streams import PITCH, ROWS, WIDEST, AscendHost, HipHost, VendorError

FAILURES = (tdkit.Error, VendorError)  # HIP reports at the launch, and AscendCL at the next wait.
HOSTS = [HipHost, AscendHost]


class Scene:
    """Three streams and events, four matrices, and two kernels that each copy a block."""

    def __init__(self, host):
        self.host = host
        self.streams = self.a, self.b, self.c = [host.stream() for _ in range(3)]
        self.events = [host.event() for _ in range(3)]
        self.w, self.x, self.y, self.z = (host.matrix() for _ in range(4))
        self.kernels = {name: host.load_copy(name) for name in ("produce", "consume")}
        host.stack.callback(host.device._streams.clear)  # Before the streams that they wrap.

    def launch(self, name, stream, source, target, width=WIDEST):
        self.kernels[name].launch(1, source, target, width, stream=stream)

    def produce(self, stream):
        self.launch("produce", stream, self.w, self.x)

    def consume(self, stream):
        self.launch("consume", stream, self.x, self.y)

    def join(self, earlier, later, event=0):
        self.host.record(self.events[event], earlier)
        self.host.wait(later, self.events[event])

    def findings(self, play):
        """Of what `play` queues, once the host has waited for every stream."""
        found = []
        for step in [play, *(lambda s=s: self.host.synchronize(s) for s in self.streams)]:
            try:
                step()
            except FAILURES as error:
                found.append(str(error))
        return found


@contextlib.contextmanager
def open_scene(host, **options):
    with contextlib.ExitStack() as stack:
        yield Scene(host(stack, **options))


@pytest.fixture(scope="module", params=HOSTS, ids=lambda host: host.target)
def scene(request):
    with open_scene(request.param) as opened:
        yield opened


def missing_wait(s, is_cured):
    s.produce(s.a)
    s.host.record(s.events[0], s.a)
    if is_cured:
        s.host.wait(s.b, s.events[0])
    s.consume(s.b)


def wrong_event(s, is_cured):
    s.produce(s.a)
    s.host.record(s.events[0], s.a)
    s.launch("produce", s.c, s.w, s.z)
    s.host.record(s.events[1], s.c)
    s.host.wait(s.b, s.events[0 if is_cured else 1])
    s.consume(s.b)


def recorded_too_early(s, is_cured):
    s.host.record(s.events[0], s.a)
    s.produce(s.a)
    if is_cured:
        s.host.record(s.events[0], s.a)
    s.host.wait(s.b, s.events[0])
    s.consume(s.b)


def awaited_before_it_is_recorded(s, is_cured):
    s.produce(s.a)
    s.host.wait(s.b, s.events[0])
    s.host.record(s.events[0], s.a)
    if is_cured:
        s.host.wait(s.b, s.events[0])
    s.consume(s.b)


def broken_chain(s, is_cured):
    s.produce(s.a)
    if is_cured:
        s.join(s.a, s.c)
    s.join(s.c, s.b, event=1)
    s.consume(s.b)


def host_waits_for_the_wrong_stream(s, is_cured):
    s.produce(s.a)
    s.host.synchronize(s.a if is_cured else s.c)
    s.consume(s.b)


def reader_queued_first(s, is_cured):
    s.consume(s.b)
    if is_cured:
        s.join(s.b, s.a)
    s.produce(s.a)


def one_of_two_readers_is_awaited(s, is_cured):
    s.consume(s.b)
    s.launch("consume", s.c, s.x, s.z)
    s.join(s.c, s.a)
    if is_cured:
        s.join(s.b, s.a)
    s.produce(s.a)


def two_writers(s, is_cured):
    s.produce(s.a)
    if is_cured:
        s.join(s.a, s.b)
    s.launch("consume", s.b, s.w, s.x)


def blocks_that_share_a_column(s, is_cured):
    s.launch("produce", s.a, s.w, s.x + 3, width=37)
    s.launch("consume", s.b, s.x + 39 + is_cured, s.y, width=21)


@pytest.mark.parametrize(
    "fault",
    [
        missing_wait,
        wrong_event,
        recorded_too_early,
        awaited_before_it_is_recorded,
        broken_chain,
        host_waits_for_the_wrong_stream,
        reader_queued_first,
        one_of_two_readers_is_awaited,
        two_writers,
        blocks_that_share_a_column,
    ],
)
def test_a_planted_fault_and_its_cure(scene, fault):
    (finding,) = scene.findings(lambda: fault(scene, is_cured=False))
    assert "stream race" in finding
    assert sorted(re.findall(r"kernel '(\w+)' on stream", finding)) == ["consume", "produce"]
    shared = scene.x + 39 * (fault is blocks_that_share_a_column)
    assert f"the byte at {shared:#x}," in finding
    assert scene.findings(lambda: fault(scene, is_cured=True)) == []


@pytest.mark.parametrize(
    ("kernel", "copy", "races"),
    [("produce", "read", True), ("consume", "write", True), ("consume", "read", False)],
)
def test_a_copy_must_wait_for_the_bytes_that_it_touches(scene, kernel, copy, races):
    def play(offset, waits=False):
        getattr(scene, kernel)(scene.a)
        if waits:
            scene.host.synchronize(scene.a)
        getattr(scene.host, copy)(scene.x + offset, 2 if copy == "read" else bytes(2))

    found = scene.findings(lambda: play(WIDEST - 1))
    assert len(found) == races
    assert all(re.search(f"Memcpy {copy}s the byte .* kernel '{kernel}'", each) for each in found)
    assert scene.findings(lambda: play(WIDEST)) == []
    assert scene.findings(lambda: play(0, waits=True)) == []


def test_a_memset_is_in_its_streams_order(scene):
    def play(consumer):
        scene.produce(scene.a)
        scene.host.clear(scene.x, ROWS * PITCH, scene.a)
        scene.consume(consumer)

    (finding,) = scene.findings(lambda: play(scene.b))
    assert re.search("'consume' .* reads .*MemsetAsync' .* writes", finding)
    assert scene.findings(lambda: play(scene.a)) == []


def test_a_free_must_wait_where_the_vendor_does_not(scene):
    def play(waits):
        memory = scene.host.allocate(ROWS * PITCH)
        scene.launch("produce", scene.a, scene.w, memory)
        if waits:
            scene.host.synchronize(scene.a)
        scene.host.free(memory)

    found = scene.findings(lambda: play(waits=False))
    assert len(found) == (scene.host.target == "ascend910b")
    assert all(re.search("aclrtFree frees .* kernel 'produce'", each) for each in found)
    assert scene.findings(lambda: play(waits=True)) == []


def test_a_finding_reaches_the_host_through_events_and_only_once(scene):
    def play():
        missing_wait(scene, is_cured=False)
        scene.join(scene.b, scene.c)
        scene.host.synchronize(scene.c)

    with pytest.raises(FAILURES, match="stream race"):
        play()
    assert scene.findings(lambda: None) == []


def play_at_random(scene, rng):
    """Queues work up to the first race. Before each launch, yields whether it is that race."""
    after = {
        each: set() for each in scene.streams + scene.events
    }  # The launches that each follows.
    waited, launches = set(), []
    for _ in range(24):
        stream, event, choice = rng.choice(scene.streams), rng.choice(scene.events), rng.random()
        if choice < 0.3:
            scene.host.record(event, stream)
            after[event] = set(after[stream])
        elif choice < 0.6:
            scene.host.wait(stream, event)
            after[stream] |= after[event]
        elif choice < 0.65:
            scene.host.synchronize(stream)
            waited |= after[stream]
        else:
            width = rng.randint(1, 12)
            source, target = (m + rng.randrange(220) for m in rng.sample([scene.x, scene.y], 2))
            reads, writes = ({at + i for i in range(width)} for at in (source, target))
            races = any(
                writes & (read | written) or reads & written
                for index, (read, written) in enumerate(launches)
                if index not in after[stream] | waited
            )
            after[stream].add(len(launches))
            launches.append((reads, writes))
            yield races
            scene.launch("produce", stream, source, target, width)
            if races:
                return


def test_random_work_races_exactly_when_the_rule_says(scene):
    outcomes = []
    for seed in range(60):
        races = []
        found = scene.findings(lambda: races.extend(play_at_random(scene, random.Random(seed))))  # noqa: B023
        assert len(found) == any(races), seed
        outcomes.append(any(races))
    assert 15 < sum(outcomes) < 45


@contextlib.contextmanager
def counted_as_one(device):
    runtime = ctypes.CDLL(str(BUILD / "lib" / "libtdkit_runtime.so"))
    runtime.td_device_bracket_counters(ctypes.c_void_p(device.handle), True)
    yield
    runtime.td_device_bracket_counters(ctypes.c_void_p(device.handle), False)


def fork_and_join(s):
    """Four launches, of which the middle two may overlap."""
    s.produce(s.a)
    s.join(s.a, s.b)
    s.consume(s.a)
    s.launch("consume", s.b, s.x, s.z)
    s.join(s.b, s.a, event=1)
    s.produce(s.a)


def test_a_bracket_counts_its_launches_as_one(scene):
    device = scene.host.device
    assert scene.findings(lambda: scene.produce(scene.a)) == []
    alone = device.counters()
    with counted_as_one(device), counted_as_one(device):
        assert scene.findings(lambda: fork_and_join(scene)) == []
    work = "waves" if device.target == "gfx942" else "vector_mte3_cycles"
    assert device.counters()[work] == 4 * alone[work] > 0
    assert device.counters()["cycles"] == 3 * alone["cycles"]
    assert scene.findings(lambda: scene.produce(scene.a)) == []
    assert device.counters() | {"host_waits": 0} == alone | {"host_waits": 0}


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: host.target)
def test_the_timeline_has_a_track_for_each_stream(host, tmp_path):
    with open_scene(host, trace=tmp_path / "timeline.json") as s:
        assert s.findings(lambda: fork_and_join(s)) == []
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    slices = [each for each in events if each["ph"] == "X"]
    first, left, right, last = launches = [each for each in slices if each["pid"] == 0]
    assert [each["name"] for each in launches] == ["produce", "consume", "consume", "produce"]
    assert first["tid"] == left["tid"] == last["tid"] != right["tid"]
    assert left["ts"] == right["ts"] == pytest.approx(first["ts"] + first["dur"])
    assert last["ts"] == pytest.approx(right["ts"] + right["dur"])
    arrows = [(each["ph"], each["tid"]) for each in events if each["ph"] in "sf"]
    a, b = first["tid"], right["tid"]
    assert arrows == [("s", a), ("f", b), ("s", b), ("f", a)]
    if host is AscendHost:  # Launches that overlap are on different cores.
        stores = [each for each in slices if each["name"] == "TSTORE"]
        assert len(stores) == 4
        assert stores[1]["ts"] == stores[2]["ts"]
        assert stores[1]["pid"] != stores[2]["pid"]


@pytest.fixture
def hip():
    with open_scene(HipHost) as opened:
        yield opened


def capture(s, play):
    """An executable HIP graph of what `play` queues, beginning on stream a."""
    graph = ctypes.c_void_p()
    s.host.call("hipStreamBeginCapture", s.a, 0)
    play()
    s.host.call("hipStreamEndCapture", s.a, ctypes.addressof(graph))
    s.host.stack.callback(s.host.call, "hipGraphDestroy", graph.value)
    return s.host.create(
        "hipGraphInstantiateWithFlags", graph.value, 0, destroy="hipGraphExecDestroy"
    )


def test_a_capture_forks_and_joins_by_events(hip):
    hip.host.write(hip.w, b"first")
    graph = capture(hip, lambda: fork_and_join(hip))
    assert hip.host.read(hip.z, 5) == bytes(5)
    outer = capture(hip, lambda: hip.host.call("hipGraphLaunch", graph, hip.a))
    for each in (graph, graph, outer):
        hip.host.call("hipGraphLaunch", each, hip.c)
    hip.host.synchronize(hip.c)
    assert hip.host.read(hip.y, 5) == hip.host.read(hip.z, 5) == b"first"


def test_a_replay_finds_a_race_between_branches(hip):
    def play():
        hip.join(hip.a, hip.b)
        hip.produce(hip.a)
        hip.consume(hip.b)
        hip.join(hip.b, hip.a)

    graph = capture(hip, play)
    with pytest.raises(VendorError, match=r"stream race: kernel 'consume'.*kernel 'produce'"):
        hip.host.call("hipGraphLaunch", graph, hip.c)


def test_a_capture_must_join_what_it_forked(hip):
    def play():
        hip.join(hip.a, hip.b)
        hip.join(hip.b, hip.a)
        hip.consume(hip.b)

    with pytest.raises(VendorError, match="without awaiting a launch"):
        capture(hip, play)


def test_hips_null_stream_is_in_order_with_blocking_streams_only(hip):
    blocking = hip.host.create_stream(flags=0)
    hip.produce(blocking)
    hip.host.read(hip.x, 1)
    hip.host.device._streams.clear()
    hip.produce(hip.a)
    with pytest.raises(VendorError, match="stream race"):
        hip.host.read(hip.x, 1)
