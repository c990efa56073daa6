"""An open trace."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._errors import UsageError
from ._table import Table

Path = str | os.PathLike[str]


def _names(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _fixed(path: Path) -> str:
    """Files are opened again later, when the current folder may be another. What does not exist may be a map's name."""
    path = os.path.expanduser(path)
    return os.path.abspath(path) if os.path.exists(path) else path


def _bounds(begin: int | None, end: int | None, where: str | None = None) -> tuple[int | None, int | None, list[str]]:
    for time in (begin, end):
        if time is not None and not hasattr(time, "__index__"):
            raise UsageError(f"begin and end are whole nanoseconds, and not {time!r}")
    return begin, end, _names(where)


def _paths(paths: Path | Iterable[Path]) -> list[str]:
    return [_fixed(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class Trace:
    """One trace, or several merged by time. Get one from `open`.

    Nothing is kept in memory: each call reads the files again. Times are nanoseconds since the clock's origin, and a
    range is from `begin` up to, but not including, `end`.
    """

    def __init__(self, native: _native.Trace) -> None:
        self._native = native

    def info(self) -> dict[str, Any]:
        """Count the events and the losses, as `sillage info` does."""
        info: dict[str, Any] = json.loads(self._native.info())
        return info

    def tables(self) -> list[str]:
        """Name the fixed tables, and then one for each event that the trace declares."""
        return self._native.table_names()

    def table(
        self,
        name: str,
        *,
        columns: str | Iterable[str] | None = None,
        begin: int | None = None,
        end: int | None = None,
        where: str | None = None,
    ) -> Table:
        """Choose a table, which is read when pandas, Polars, DuckDB or pyarrow takes it.

        `where` is a condition of `sillage print`, such as "ret == ENOENT", for a table of events.
        """
        chosen = None if columns is None else _names(columns)
        return Table(self._native.table(name, chosen, _bounds(begin, end, where)))

    def events(
        self,
        names: str | Iterable[str] | None = None,
        *,
        begin: int | None = None,
        end: int | None = None,
        where: str | None = None,
    ) -> Iterator[_native.Event]:
        """Go through the events in time order. In `names`, * and ? are wildcards."""
        return self._native.events(_names(names), _bounds(begin, end, where))

    def report(
        self, kind: str, *, by: str | None = None, begin: int | None = None, end: int | None = None
    ) -> list[dict[str, Any]]:
        """Give the rows of `sillage report KIND`: threads, cpus, latency, syscalls, irqs, io, locks or spans."""
        if kind not in ("threads", "cpus"):
            return list(json.loads(self._native.report(kind, by, begin, end)))
        if by is not None:
            raise UsageError("this report has no groupings")
        rows = self._native.table(kind, None, _bounds(begin, end)).rows()
        if kind == "cpus":
            return rows
        return sorted((row for row in rows if row["running_ns"] is not None), key=lambda row: -row["running_ns"])


def open(
    path: Path | Iterable[Path],
    *,
    metadata: Path | None = None,
    map: Path | None = None,
    symfs: Path | None = None,
    elf: Path | Iterable[Path] = (),
    kallsyms: Path | None = None,
    jobs: int | None = None,
) -> Trace:
    """Open a trace's folder, archive or file, or several. The keywords are the command line's flags.

    Raises `TraceError` if nothing can be read, and warns with `TraceWarning` if only a part can.
    """
    files = [None if file is None else _fixed(file) for file in (metadata, map, symfs, kallsyms)]
    return Trace(_native.Trace(_paths(path), files, _paths(elf), jobs))
