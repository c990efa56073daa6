"""Spark itself, with two executor processes."""

import os
import shutil
import sys

import pytest
from conftest import KERNEL, KERNEL_SAMPLE, TRACES, data, documented, sql
from pyspark.sql import SparkSession

import sillage_trace.spark


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(folder))
        .getOrCreate()
    )
    sillage_trace.spark.register(session)
    yield session
    session.stop()


def load(spark, paths, **options):
    spark.read.format("sillage").options(**options).load(list(map(str, paths))).createOrReplaceTempView("t")


def rows(spark, query):
    return [row.asDict() for row in spark.sql(query).collect()]


def test_slices_give_what_the_whole_does(spark):
    load(spark, [KERNEL], table="syscall_entry_futex", sliceBytes=3_000_000)
    query = "SELECT count(*) AS n, sum(tid) AS tids, max(uaddr) AS address, max(host) AS host FROM "
    assert rows(spark, query + "t") == sql(query + "syscall_entry_futex", KERNEL)
    assert spark.table("t").rdd.getNumPartitions() > 2


def test_a_fleet_of_every_format_with_a_bad_trace(spark, tmp_path):
    bad = tmp_path / "bad.dat"
    bad.write_text("not a trace")
    load(spark, [bad, *TRACES.values()], table="threads")
    found = rows(spark, "SELECT trace, sum(running_ns) AS ns FROM t GROUP BY trace")
    assert {row["trace"]: row["ns"] for row in found} == {
        str(path): sum(row["running_ns"] for row in data("report", "threads", path)["rows"]) for path in TRACES.values()
    }
    load(spark, [bad, KERNEL], table="gaps")
    assert rows(spark, "SELECT trace, code FROM t") == [{"trace": str(bad), "code": "unreadable"}]


def test_a_column_means_the_same_for_each_tracer(spark):
    load(spark, [KERNEL, TRACES["perf"]], table="sched_waking", columns="trace,tid")
    found = rows(spark, "SELECT count(tid) AS woken, sum(event_tid) AS wakers FROM t GROUP BY trace ORDER BY woken")
    assert found == [
        *sql("SELECT 0 AS woken, sum(tid) AS wakers FROM sched_waking", TRACES["perf"]),
        *sql("SELECT count(tid) AS woken, sum(event_tid) AS wakers FROM sched_waking", KERNEL),
    ]


def test_the_manuals_block(spark, tmp_path, capsys):
    _, code = documented()
    for name in ["a.tar.xz", "b.tar.xz"]:
        shutil.copyfile(KERNEL_SAMPLE, tmp_path / name)
    exec(code.replace("/traces/", f"{tmp_path}/"), {"spark": spark})  # noqa: S102
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    head, *shown = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    # `show` prints twenty rows, and cuts a cell of over twenty characters.
    assert (head, len(shown)) == (["host", "name", "sum(duration_ns)"], 20)
    sums = sql("SELECT name, 2 * sum(duration_ns) AS ns FROM syscalls GROUP BY name", KERNEL_SAMPLE)
    expected = {row["name"]: "NULL" if row["ns"] is None else str(row["ns"]) for row in sums}
    found = {name: ns for _, name, ns in shown if not name.endswith("...")}
    assert found == {name: expected[name] for name in found}
