"""What goes wrong. Each class names the package as its module, so that a traceback shows the name to catch."""


class TraceError(Exception):
    """Nothing can be read. The message has the file, the place and the cause."""

    __module__ = "sillage_trace"


class UsageError(TraceError, ValueError):
    """A table, a column, a report or a condition is not one that this trace has."""

    __module__ = "sillage_trace"


class TraceWarning(UserWarning):
    """The trace is damaged or lacks something, and all that could be read is given."""

    __module__ = "sillage_trace"
