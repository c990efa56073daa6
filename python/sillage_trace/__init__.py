"""System traces as tables.

>>> import sillage_trace
>>> trace = sillage_trace.open("lttng-traces/run")
>>> trace.table("syscalls").to_pandas().groupby("name").duration_ns.sum()
"""

from ._errors import TraceError, TraceWarning, UsageError
from ._native import Event, __version__
from ._table import Column, Table, text_bytes
from ._trace import Trace, open

__all__ = [
    "Column",
    "Event",
    "Table",
    "Trace",
    "TraceError",
    "TraceWarning",
    "UsageError",
    "__version__",
    "open",
    "text_bytes",
]
