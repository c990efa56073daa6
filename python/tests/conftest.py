"""The tests need the wheel installed, `sillage` and `sillage-sql` built, and the reference sets."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("SILLAGE", ROOT / "target/debug/sillage")
SETS = Path(os.environ["SILLAGE_SETS"])
KERNEL = SETS / "linux/lttng-kernel-workload"
KERNEL_SAMPLE = ROOT / "samples/lttng-kernel-workload.tar.xz"
FLOW = ROOT / "samples/intel-pt-synthesized.tar.xz"
# One of each format that has thread switches.
TRACES = {
    "lttng": KERNEL,
    "ctf2": SETS / "ctf/ctf2-lttng-basic-kernel-analysis",
    "perf": SETS / "linux/perf-workload/perf.data",
    "trace.dat": SETS / "linux/ftrace-workload/trace-v7.dat",
    "ftrace-text": SETS / "linux/ftrace-workload/trace.txt",
    "zephyr": SETS / "rtos/ctf/zephyr-sample2",
    "rtems": ROOT / "samples/rtems-fatal-dump.log",
}


def run(*arguments, status=0):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout


def data(*arguments, status=0):
    return json.loads(run(*arguments, "--format", "json", status=status))


def sql(query, *traces, status=0):
    return data("sql", query, *traces, status=status)["rows"]


def documented():
    """The code of each Python block in docs/python.md."""
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def write_trace(folder, declarations, stream):
    folder.mkdir()
    (folder / "stream").write_bytes(stream)
    (folder / "metadata").write_text(
        """/* CTF 1.8 */
        typealias integer { size = 8; align = 8; } := u8;
        typealias integer { size = 64; align = 8; } := u64;
        trace { major = 1; minor = 8; byte_order = le; };"""
        + declarations
    )
    return folder


@pytest.fixture
def damaged(tmp_path):
    folder = shutil.copytree(KERNEL / "kernel", tmp_path / "damaged", copy_function=shutil.copyfile)
    stream = max(folder.glob("*_0"), key=lambda file: file.stat().st_size)
    os.truncate(stream, stream.stat().st_size // 2 + 1)
    return folder
