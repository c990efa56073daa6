"""How long each thread waited for a CPU after a wake-up, with pandas: scheduling_latency.py TRACE PLOT.png"""

import sys

import sillage_trace

states = sillage_trace.open(sys.argv[1]).table("thread_states").to_pandas()
woken = states[states.state == "woken"].assign(us=lambda rows: rows.duration_ns / 1000)
worst = woken.groupby("thread").us.agg(["count", "median", "max"]).nlargest(10, "max")
print(worst.round(1))

# In a notebook, the plot appears under its cell.
plot = worst[["median", "max"]].astype(float).plot.barh(logx=True, xlabel="wake-up latency (us)")
plot.figure.savefig(sys.argv[2], bbox_inches="tight")
