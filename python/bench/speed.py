"""The tables' speed beside babeltrace2's: speed.py SETS_DIR [SILLAGE]

It needs the wheel with pandas, babeltrace2, and Debian's python3-bt2. With SILLAGE, it also times SQL and Parquet.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import sillage_trace

ROUNDS = 3
# It prints the events a second of a bare loop, and of one that collects what the table `events` has.
PEER = """
import sys, time, bt2
def events():
    return (it for it in bt2.TraceCollectionMessageIterator(sys.argv[1]) if type(it) is bt2._EventMessageConst)
start = time.perf_counter()
count = len([(it.default_clock_snapshot.ns_from_origin, it.event.name) for it in events()])
middle = time.perf_counter()
def row(message, event):
    time = message.default_clock_snapshot.ns_from_origin
    return time, event.name, int(event["cpu_id"]), int(event["tid"]), str(event["procname"])
rows = [row(it, it.event) for it in events()]
print(count / (middle - start), count / (time.perf_counter() - middle))
"""


def best(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(ROUNDS))


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def row(work: str, seconds: float, peer_seconds: float, target: int) -> None:
    ratio = peer_seconds / seconds
    verdict = "" if ratio >= target else " (missed)"
    print(f"| {work} | {seconds * 1000:.0f} ms | {peer_seconds:.1f} s | {ratio:.1f} | {target}{verdict} |")


def main() -> None:
    large, small = (Path(sys.argv[1], "linux", name) for name in ("lttng-kernel-large", "lttng-kernel-workload"))
    count = sillage_trace.open(large).info()["events"]
    looping, collecting = (count / float(rate) for rate in run("/usr/bin/python3", "-c", PEER, small).split())

    def loop() -> None:
        for event in sillage_trace.open(large).events():
            _ = (event.time_ns, event.name)

    print("| Work | Sillage | Peer | Times faster | Target |\n| --- | ---: | ---: | ---: | ---: |")
    row("`events` into pandas", best(lambda: sillage_trace.open(large).table("events").to_pandas()), collecting, 200)
    row("A loop over `events()`, taking times and names", best(loop), looping, 20)
    if sys.argv[2:]:
        program = sys.argv[2]
        decoding = best(lambda: run("babeltrace2", "-o", "dummy", large))
        query = "SELECT name, count(*) FROM events GROUP BY name"
        row(f"`{query}`", best(lambda: run(program, "sql", query, large)), decoding, 8)
        with tempfile.TemporaryDirectory() as out:
            words = (program, "convert", large, "--to", "parquet", "--force", "-o", out)
            row("`convert --to parquet`", best(lambda: run(*words)), decoding, 1)


if __name__ == "__main__":
    main()
