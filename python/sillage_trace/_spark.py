"""The data source behind `sillage_trace.spark`."""

import glob
import json
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import pyarrow
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from . import Table, Trace, TraceError, UsageError
from . import open as open_trace

_SLICE_BYTES = 128 << 20
_MOST_SLICES = 100_000
_UNSIGNED = pyarrow.decimal128(20, 0)
_COMMON = ("time_ns", "cpu", "tid", "thread", "host")
_log = logging.getLogger(__name__)


def register(spark: SparkSession) -> None:
    """Make the format "sillage" known to a session."""
    spark.dataSource.register(_Source)


@dataclass
class _Part(InputPartition):
    path: str
    begin: int | None
    end: int | None


class _Request:
    """What the options ask for."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.patterns: list[str] = json.loads(options.get("paths", "[]")) + [
            options[key] for key in ("path",) if key in options
        ]
        self.name = options.get("table", "events")
        self.where = options.get("where")
        self.columns = [name.strip() for name in options["columns"].split(",")] if "columns" in options else None
        self.begin, self.end = (int(options[key]) if key in options else None for key in ("begin", "end"))
        self.slice_bytes = max(1, int(options.get("sliceBytes", _SLICE_BYTES)))
        self.merges_schemas = options.get("mergeSchema", "false").lower() == "true"
        self.map, self.symfs = options.get("map"), options.get("symfs")

    def paths(self) -> list[str]:
        found: dict[str, None] = {}
        for pattern in (pattern.removeprefix("file://") for pattern in self.patterns):
            paths = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
            if not paths:
                raise TraceError(f"{pattern}: no such file or folder on the driver")
            found.update(dict.fromkeys(map(os.path.abspath, paths)))
        return list(found)

    def open(self, path: str) -> Trace:
        # Spark gives each task one core.
        return open_trace(path, map=self.map, symfs=self.symfs, jobs=1)

    def table(self, trace: Trace, begin: int | None = None, end: int | None = None) -> Table:
        columns = self.columns
        if columns is not None:
            own = [column.name for column in trace.table(self.name).columns]
            columns = [name for name in own if name in columns or name.removeprefix("event_") in [*columns, "host"]]
        return trace.table(self.name, columns=columns, begin=begin, end=end, where=self.where)

    def parts(self, path: str) -> list[_Part]:
        whole = [_Part(path, self.begin, self.end)]
        # An archive would be unpacked for each slice.
        if not os.path.isdir(path):
            return whole
        try:
            trace = self.open(path)
            is_of_events = trace.table(self.name)._native.is_of_events
        except TraceError:
            return whole
        span, size = trace._native.extent()
        if span is None or not is_of_events:
            return whole
        (first, last), count = span, min(-(-size // self.slice_bytes), _MOST_SLICES)
        cuts = sorted({first + (last - first) * place // count for place in range(1, count)})
        cuts = [
            cut for cut in cuts if (self.begin is None or cut > self.begin) and (self.end is None or cut < self.end)
        ]
        return [_Part(path, begin, end) for begin, end in pairwise([self.begin, *cuts, self.end])]


def _signed(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Spark has no unsigned integers."""
    if pyarrow.types.is_uint64(kind):
        return _UNSIGNED
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_signed(kind.value_type))
    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([(field.name, _signed(field.type)) for field in kind])
    return kind


def _spark_name(column: str) -> str:
    return f"field_{column}" if column.lower() == "trace" else column


class _Source(DataSource):
    @classmethod
    def name(cls) -> str:
        return "sillage"

    def schema(self) -> StructType:
        request, failures = _Request(self.options), []
        kinds: dict[str, pyarrow.DataType] = {}
        descriptions = {"trace": "The path of the trace that the row is from."}
        for path in request.paths():
            try:
                table = request.table(request.open(path))
            except TraceError as failure:
                failures.append(str(failure))
                continue
            kinds.setdefault("trace", pyarrow.string())
            kinds.setdefault("host", pyarrow.string())
            for field, column in zip(pyarrow.schema(table), table.columns, strict=True):
                name, kind = _spark_name(field.name), _signed(field.type)
                if kinds.setdefault(name, kind) != kind:
                    if {kinds[name], kind} != {pyarrow.int64(), _UNSIGNED}:
                        raise UsageError(f"{path}: {name} is {kind} here, and {kinds[name]} in an earlier trace")
                    kinds[name] = _UNSIGNED
                descriptions.setdefault(name, column.description or "")
            if not request.merges_schemas:
                break
        if not kinds:
            raise TraceError(failures[0] if failures else "no path was given")
        if unknown := [name for name in request.columns or () if not {name, _spark_name(name)} & kinds.keys()]:
            raise UsageError(f"{request.name} has no column {unknown[0]}")
        schema: StructType = from_arrow_schema(pyarrow.schema(kinds.items()))
        for own in schema:
            own.metadata = {"comment": descriptions.get(own.name, "")}
        return schema

    def reader(self, schema: StructType) -> DataSourceReader:
        return _Reader(_Request(self.options), schema)


class _Reader(DataSourceReader):
    def __init__(self, request: _Request, schema: StructType) -> None:
        self.request, self.schema = request, schema

    def partitions(self) -> list[_Part]:
        return [part for path in self.request.paths() for part in self.request.parts(path)]

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        assert isinstance(partition, _Part)
        schema = to_arrow_schema(self.schema)
        for batch in self._batches(partition):
            yield _conform(batch, schema, partition.path)

    def _batches(self, part: _Part) -> Iterator[pyarrow.RecordBatch]:
        try:
            table = self.request.table(self.request.open(part.path), part.begin, part.end)
            yield from pyarrow.RecordBatchReader.from_stream(table)
        # One bad trace must not fail a fleet's job.
        except (TraceError, pyarrow.ArrowException) as failure:
            _log.warning("cannot read %r: %r", part.path, str(failure))
            if self.request.name == "gaps":
                yield pyarrow.record_batch({"code": ["unreadable"], "file": [part.path], "message": [str(failure)]})


def _conform(batch: pyarrow.RecordBatch, schema: pyarrow.Schema, path: str) -> pyarrow.RecordBatch:
    """A column that this trace lacks is null. A value that does not fit its column fails, since it would be lost."""
    own = dict(zip(map(_spark_name, batch.schema.names), batch.columns, strict=True))
    # One tracer's event may have a field of such a name, and another's not.
    for name in _COMMON:
        aside = f"event_{name}"
        if aside in schema.names and aside not in own and name in own:
            own[aside] = own.pop(name)
        elif aside in own and aside not in schema.names:
            own[name] = own[aside]
    own["trace"] = pyarrow.repeat(path, batch.num_rows)
    columns = []
    for field in schema:
        try:
            columns.append(own.get(field.name, pyarrow.nulls(batch.num_rows)).cast(field.type))
        except pyarrow.ArrowException as failure:
            raise UsageError(f"{path}: {field.name} does not fit {field.type}; try mergeSchema") from failure
    return pyarrow.record_batch(columns, schema=schema)
