"""Traces as a Spark data source.

>>> sillage_trace.spark.register(spark)
>>> spark.read.format("sillage").option("table", "syscalls").load("/traces/*")
"""

from ._spark import register

__all__ = ["register"]
