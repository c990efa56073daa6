"""Perfetto's own classes read what `convert --to perfetto` writes."""

from collections import Counter, defaultdict

import pytest
from conftest import FLOW, KERNEL, ROOT, SETS, TRACES, data, run, sql, write_trace
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent


def convert(path, tmp_path):
    run("convert", path, "--to", "perfetto", "-o", tmp_path / "out")
    trace = Trace.FromString((tmp_path / "out").read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    return trace.packet


def slices(packets):
    """As (track's name, name, duration), paired as Perfetto does: by time, and then in the file's order."""
    tracks = {it.track_descriptor.uuid: it.track_descriptor for it in packets if it.HasField("track_descriptor")}
    assert all(track.parent_uuid in tracks for track in tracks.values() if track.parent_uuid)
    stacks, found = defaultdict(list), []
    for packet in sorted((it for it in packets if it.HasField("track_event")), key=lambda it: it.timestamp):
        event = packet.track_event
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            stacks[event.track_uuid].append((event.name, packet.timestamp))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            name, begin = stacks[event.track_uuid].pop()
            found.append((tracks[event.track_uuid].name, name, packet.timestamp - begin))
    assert not any(stacks.values())
    return found


def totals(found, track):
    sums = Counter()
    for _, name, duration in (it for it in found if it[0] == track):
        sums[name] += duration
    return +sums


def reported(kind, path):
    return +Counter({row["name"]: row["total_ns"] for row in data("report", kind, path)["rows"]})


@pytest.mark.parametrize("name", ["lttng", "perf", "rtems"])
def test_the_switches_give_each_thread_its_running_time(name, tmp_path):
    packets, running, last = convert(TRACES[name], tmp_path), Counter(), {}
    events = [(event, it.ftrace_events.cpu) for it in packets for event in it.ftrace_events.event]
    for event, cpu in sorted(events, key=lambda it: it[0].timestamp):
        if event.HasField("sched_switch"):
            tid, since = last.get(cpu, (0, 0))
            assert event.sched_switch.prev_pid == tid
            running[tid] += event.timestamp - since
            last[cpu] = (event.sched_switch.next_pid, event.timestamp)
    # RTEMS's idle threads are Perfetto's idle task.
    left_out = {tid for tid, _ in last.values()} | set(range(0x09010001, 0x09010005))
    rows = [row for row in data("report", "threads", TRACES[name])["rows"] if row["tid"] not in left_out]
    assert rows
    assert {row["tid"]: running[row["tid"]] for row in rows} == {row["tid"]: row["running_ns"] for row in rows}


def test_states_calls_and_counters(tmp_path):
    packets = convert(KERNEL, tmp_path)
    assert totals(slices(packets), "System calls") == reported("syscalls", KERNEL)
    switches = [event.sched_switch for it in packets for event in it.ftrace_events.event]
    left = {(it.prev_comm, it.prev_state) for it in switches}
    assert {("wl-victim", 0), ("wl-sleeper", 1), ("wl-holder", 2)} <= left
    assert 0x8000 not in {state for name, state in left if name.startswith("wl-")}
    assert {0, 1} <= {it.track_event.counter_value for it in packets if it.track_event.type == TrackEvent.TYPE_COUNTER}


@pytest.mark.parametrize("path", [SETS / "ctf/tc-ros2", SETS / "linux/lttng-ust-workload"], ids=["ros2", "functions"])
def test_spans(path, tmp_path):
    assert totals(slices(convert(path, tmp_path)), "Spans") == reported("spans", path) != {}


def test_an_instruction_traces_calls(tmp_path):
    counts = {row["function"]: row["n"] for row in sql("SELECT function, count(*) AS n FROM calls GROUP BY 1", FLOW)}
    assert Counter(name for track, name, _ in slices(convert(FLOW, tmp_path)) if track == "Calls") == counts


def test_losses_are_drawn(tmp_path):
    found = slices(convert(ROOT / "samples/lttng-discarded.tar.xz", tmp_path))
    assert any("lost events" in track and "discarded" in name for track, name, _ in found)


def test_a_trace_with_nothing_to_draw_leaves_no_file(tmp_path):
    path = write_trace(tmp_path / "trace", "event { name = tick; fields := struct { u8 n; }; };", b"\1")
    run("convert", path, "--to", "perfetto", "-o", tmp_path / "out", status=2)
    assert list(tmp_path.iterdir()) == [path]
