"""What goes wrong."""


class TraceError(Exception):
    """Nothing can be read. The message has the file, the place and the cause."""


class UsageError(TraceError, ValueError):
    """A table, a column, a report or a condition is not one that this trace has."""


class TraceWarning(UserWarning):
    """The trace is damaged or lacks something, and all that could be read is given."""
