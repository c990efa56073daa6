"""How long each ROS 2 callback took, with Polars: ros2_callbacks.py TRACE"""

import sys

import polars

import sillage_trace

spans = polars.DataFrame(sillage_trace.open(sys.argv[1]).table("spans"))
us = polars.col("duration_ns") / 1000
callbacks = (
    spans.filter(source="callback").group_by("name").agg(count=us.count(), median_us=us.median(), max_us=us.max())
)
print(callbacks.sort("max_us", descending=True).write_csv(float_precision=1))
