import _thread
import signal
import struct
import subprocess
import sys
import threading

import duckdb
import polars
import pyarrow
import pyarrow.parquet
import pytest
from conftest import FLOW, KERNEL, KERNEL_SAMPLE, ROOT, SETS, data, documented, run, sql, write_trace

import sillage_trace


def test_an_event_has_its_fields_and_their_meanings():
    trace = sillage_trace.open(KERNEL)
    event = next(trace.events("syscall_exit_*", where="ret == ENOENT and thread == wl-errors"))
    printed = data("print", KERNEL, "-t", "wl-errors", "-w", "ret == ENOENT", "-n", 1)["rows"][0]
    assert {key: getattr(event, key) for key in printed} == printed
    assert (event["ret"], event["pid"], "fd" in event) == (-2, 227, False)
    with pytest.raises(KeyError):
        event["fd"]


def test_all_fields_of_all_events_can_be_listed():
    trace = sillage_trace.open(KERNEL)
    fields = sum(len(event.fields) + len(event.context) for event in trace.events())
    assert (trace.info()["events"], fields > 700_000) == (150_116, True)


def test_a_table_streams_into_each_library_and_can_be_read_again():
    table = sillage_trace.open(KERNEL).table("sched_switch", columns=["next_tid", "time_ns"])
    frame = table.to_pandas()
    assert list(frame.columns) == ["next_tid", "time_ns"]
    assert frame.next_tid.sum() == polars.DataFrame(table)["next_tid"].sum()
    assert duckdb.from_arrow(table).sum("next_tid").fetchall() == [(frame.next_tid.sum(),)]
    assert table.columns[0].description in pyarrow.schema(table).field(0).metadata[b"description"].decode()


def test_a_million_events_arrive_whole_in_a_frame(tmp_path):
    count = 1_000_000
    declarations = "event { name = tick; fields := struct { u64 n; string text; }; };"
    stream = b"".join(struct.pack("<Q", n) + b"%d\0" % n for n in range(count))
    frame = sillage_trace.open(write_trace(tmp_path / "trace", declarations, stream)).table("tick").to_pandas()
    assert frame["n"].tolist() == list(range(count))
    assert frame["text"].tolist() == [str(n) for n in range(count)]


def test_nothing_is_lost_and_a_name_stays_text(tmp_path):
    declarations = """event { name = "../<b>'; DROP"; fields := struct {
        u64 big; string text; integer { size = 128; align = 8; } wide; u8 n; struct { u8 x; } list[n];
        enum : u8 { a, b } tag; variant <tag> { u64 a; string b; } choice; struct { } none; u8 BIG; }; };"""
    stream = b"\xff" * 8 + b"a\xff\xef\xbf\xbd\0" + struct.pack("<QQ", 0, 1) + b"\2\5\6" + b"\1hi\0" + b"\7"
    path, out = write_trace(tmp_path / "trace", declarations, stream), tmp_path / "out"
    trace = sillage_trace.open(path)
    table = trace.table(trace.tables()[-1])
    expected = dict.fromkeys(["time_ns", "cpu", "tid", "thread", "host"]) | {
        "big": 2**64 - 1,
        "text": "a\ufffdff\ufffdef\ufffdbf\ufffdbd",
        "wide": str(2**64),
        "n": 2,
        "list": [{"x": 5}, {"x": 6}],
        "tag": 1,
        "choice": {"a": None, "b": "hi"},
        "none": True,
        "BIG_2": 7,
    }
    run("convert", path, "--to", "parquet", "-o", out)
    stored = pyarrow.parquet.ParquetFile(out / "____b____DROP.parquet")
    assert stored.metadata.metadata[b"sillage.format_version"] == b"1"
    assert table.to_arrow().to_pylist() == stored.read().to_pylist() == [expected]
    assert sql(f'SELECT * FROM "{table.name}"', path) == [expected]
    event = next(trace.events())
    assert (sillage_trace.text_bytes(event["text"]), event["wide"]) == (b"a\xff\xef\xbf\xbd", 2**64)
    assert "&lt;b&gt;" in table._repr_html_()


def test_mistakes_are_exceptions(tmp_path):
    with pytest.raises(sillage_trace.TraceError, match="nonesuch"):
        sillage_trace.open(tmp_path / "nonesuch")
    trace = sillage_trace.open(KERNEL)
    for mistake, words in [
        (lambda: trace.table("sycalls"), "did you mean syscalls"),
        (lambda: trace.table("syscalls", columns="nmae"), "did you mean name"),
        (lambda: trace.table("calls"), "only an instruction trace"),
        (lambda: trace.table("syscalls", where="ret < 0"), "for tables of events"),
        (lambda: trace.events(where="ret <"), "expected a value"),
        (lambda: trace.report("lock"), "did you mean locks"),
        (lambda: trace.report("io", by="name"), "groups by device"),
    ]:
        with pytest.raises(sillage_trace.UsageError, match=words):
            mistake()


def test_a_damaged_trace_gives_its_readable_rows_a_warning_and_a_gap(damaged):
    readable = data("info", damaged, status=1)["events"]
    for count in (
        lambda trace: trace.table("events").to_arrow().num_rows,
        lambda trace: duckdb.from_arrow(trace.table("events")).shape[0],
        lambda trace: sum(1 for _ in trace.events()),
    ):
        with pytest.warns(sillage_trace.TraceWarning, match="offset"):
            assert count(sillage_trace.open(damaged)) == readable
    assert sql("SELECT count(*) AS n FROM events", damaged, status=1) == [{"n": readable}]
    with pytest.warns(sillage_trace.TraceWarning):
        assert "damage" in sillage_trace.open(damaged).table("gaps").to_arrow()["code"].to_pylist()


def test_spans_past_a_limit_give_a_warning(tmp_path):
    declarations = """env { tracer_name = "lttng-modules"; }; clock { name = c; };
        stream { event.header := struct { integer { size = 64; align = 8; map = clock.c.value; } timestamp; };
            event.context := struct { u64 _tid; }; };
        event { name = lttng_logger; fields := struct { string msg; }; };"""
    stream = (struct.pack("<QQ", 1, 1) + b"B|1|f\0") * 16_385
    trace = sillage_trace.open(write_trace(tmp_path / "trace", declarations, stream))
    for work in (lambda: trace.report("spans"), lambda: trace.table("spans").to_arrow()):
        with pytest.warns(sillage_trace.TraceWarning, match="past the limit of 16,384 nested spans"):
            work()


def test_a_trace_of_instructions_alone_points_to_its_tables():
    trace = sillage_trace.open(FLOW)
    for count in (lambda: trace.table("events").to_arrow().num_rows, lambda: len(list(trace.events()))):
        with pytest.warns(sillage_trace.TraceWarning, match="calls and branches"):
            assert count() == 0


@pytest.mark.parametrize("work", [lambda it: it.report("syscalls"), lambda it: it.table("syscalls").to_arrow()])
def test_other_threads_run_and_can_interrupt(work):
    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    trace = sillage_trace.open(SETS / "linux/lttng-kernel-large")
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, _thread.interrupt_main).start()
        try:
            work(trace)
        finally:
            # An interrupt that crosses Arrow's interface comes just after the error that it causes.
            threading.Event().wait(0.001)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("scheduling_latency", [KERNEL, "plot.png"], "wl-ping"),
        ("ros2_callbacks", [SETS / "ctf/tc-ros2"], "timer"),
        ("instruction_profile", [FLOW], "next_random"),
    ],
)
def test_an_example(name, arguments, words, tmp_path):
    script = ROOT / f"python/examples/{name}.py"
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert words in done.stdout, done.stderr
    assert all((tmp_path / file).read_bytes().startswith(b"\x89PNG") for file in arguments[1:])


def test_the_manuals_first_block():
    code, _ = documented()
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    rows = data("print", KERNEL_SAMPLE, "-e", "syscall_exit_openat", "-w", "ret == ENOENT")["rows"]
    expected = [f"{row['time_ns']} {row['thread']} -2 {row['meanings']['ret']}" for row in rows]
    assert done.stdout.splitlines() == expected
    assert done.stdout.count(" wl-errors -2 ENOENT") == 37


def test_a_trace_outlasts_a_change_of_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(KERNEL.parent)
    trace = sillage_trace.open(KERNEL.name)
    monkeypatch.chdir(tmp_path)
    assert trace.table("events", columns=[]).to_arrow().num_rows == 150_116
