"""Counts and sums from every face are those of the reports."""

import json
import re
from collections import Counter

import duckdb
import pyarrow.parquet
import pytest
from conftest import FLOW, KERNEL, ROOT, SETS, TRACES, data, run, sql

import sillage_trace

pytestmark = pytest.mark.filterwarnings("ignore::sillage_trace.TraceWarning")


def total(rows, key):
    return sum(row[key] for row in rows)


def expected_of(path):
    threads, cpus, calls, irqs, disks, spans = (
        data("report", kind, path)["rows"] for kind in ("threads", "cpus", "syscalls", "irqs", "io", "spans")
    )
    return {
        "count(*) FROM events": data("info", path)["events"],
        "sum(switch_ins) FROM threads": total(threads, "switch_ins"),
        "sum(duration_ns) FROM thread_states WHERE category = 'running'": total(threads, "running_ns"),
        "sum(duration_ns) FROM thread_states WHERE category = 'runnable'": total(threads, "runnable_ns"),
        "sum(duration_ns) FROM cpu_states WHERE state = 'cpu-idle'": total(cpus, "idle_ns"),
        "count(begin_ns) FROM syscalls": total(calls, "calls"),
        "sum(duration_ns) FROM syscalls": total(calls, "total_ns"),
        "count(error) FROM syscalls": sum(sum(row["errors"].values()) for row in calls),
        "sum(duration_ns) FROM irqs": total([row for row in irqs if row["kind"] != "softirq_delay"], "total_ns"),
        "sum(duration_ns) FROM block_requests": total(disks, "total_ns"),
        "sum(self_ns) FROM spans": total(spans, "self_ns"),
    }


def check_faces(path, expected, out):
    query = "SELECT " + ", ".join(f"coalesce((SELECT {part}), 0) AS c{place}" for place, part in enumerate(expected))
    names = set(re.findall(r"FROM (\w+)", query))
    run("convert", path, "--to", "parquet", "-o", out)
    trace, live, stored = sillage_trace.open(path), duckdb.connect(), duckdb.connect()
    for name in names:
        live.register(name, trace.table(name))
        stored.read_parquet(str(out / f"{name}.parquet")).create_view(name)
    for row in (sql(query, path)[0].values(), live.sql(query).fetchall()[0], stored.sql(query).fetchall()[0]):
        assert dict(zip(expected, row, strict=True)) == expected


@pytest.mark.parametrize("name", TRACES)
def test_the_tables_sum_to_the_reports(name, tmp_path):
    path, out = TRACES[name], tmp_path / "out"
    check_faces(path, expected_of(path), out)
    counts = data("info", path)["event_counts"]
    tables = json.loads((out / "sillage-tables.json").read_text())["tables"]
    stored = {table["name"]: duckdb.read_parquet(str(out / table["file"])).shape[0] for table in tables}
    assert {event: stored[event] for event in counts} == counts
    assert Counter(event.name for event in sillage_trace.open(path).events()) == counts


@pytest.mark.parametrize("name", [*TRACES, "gaps"])
def test_tables_that_share_a_pass_equal_those_read_alone(name, tmp_path):
    path, out = TRACES.get(name, ROOT / "samples/lttng-discarded.tar.xz"), tmp_path / "out"
    run("convert", path, "--to", "parquet", "-o", out)
    trace = sillage_trace.open(path)
    for table in json.loads((out / "sillage-tables.json").read_text())["tables"][:20]:
        stored = pyarrow.parquet.read_table(out / table["file"])
        assert stored.equals(pyarrow.table(trace.table(table["name"]))), table["name"]


@pytest.mark.parametrize("path", [FLOW, ROOT / "samples/coresight-synthesized.tar.xz"], ids=["intel-pt", "coresight"])
def test_an_instruction_trace_sums_to_its_summary(path, tmp_path):
    summary = data("flow", path, "--show", "summary")
    expected = {
        "sum(self_instructions) FROM calls": summary["instructions"],
        "count(*) FROM branches WHERE kind = 'branch'": summary["branches"],
    }
    check_faces(path, expected, tmp_path / "out")


def test_spans_and_samples(tmp_path):
    check_faces(SETS / "ctf/tc-ros2", {"count(duration_ns) FROM spans": 6065}, tmp_path / "ros2")
    profile = SETS / "linux/perf-profile/perf.data"
    check_faces(profile, {"count(*) FROM samples": data("info", profile)["events"]}, tmp_path / "profile")


@pytest.mark.parametrize("kind", ["threads", "cpus", "latency", "syscalls", "irqs", "io", "locks"])
def test_a_report_is_the_command_lines(kind):
    own, theirs = sillage_trace.open(KERNEL).report(kind), data("report", kind, KERNEL)["rows"]
    own, theirs = (sorted(json.dumps(row, sort_keys=True) for row in rows) for rows in (own, theirs))
    assert own
    assert own == theirs


def test_a_pushed_down_filter_changes_no_answer():
    begin = data("info", KERNEL)["begin_ns"] + 2_000_000_000
    where = f"time_ns BETWEEN {begin} AND {begin + 10**9} AND name IN ('sched_switch', 'sched_waking')"
    query = "SELECT count(*), sum(tid), max(time_ns) FROM events WHERE "
    hidden = where.replace("time_ns", "abs(time_ns)").replace("name", "lower(name)")
    assert sql(query + where, KERNEL) == sql(query + hidden, KERNEL)


@pytest.mark.parametrize("query", re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.DOTALL))
def test_the_manuals_queries_give_rows(query):
    traces = {"calls": FLOW, "samples": SETS / "linux/perf-profile/perf.data", "spans": SETS / "ctf/tc-ros2"}
    traces["gaps"] = ROOT / "samples/lttng-discarded.tar.xz"
    assert sql(query, traces.get(re.findall(r"FROM (\w+)", query)[0], KERNEL))


def test_a_meaning_is_that_of_one_trace():
    traces = ["--trace", f"old={SETS}/ctf/valid/bt1-lttng-tracefile-rotation", "--trace", f"new={KERNEL}"]
    assert sql("SELECT meaning('new.sched_switch.prev_state', 256) AS it", *traces) == [{"it": "preempted"}]
    run("sql", "SELECT meaning('sched_switch.prev_state', 256)", *traces, status=2)
