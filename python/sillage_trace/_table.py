"""A table that has yet to be read."""

import html
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._errors import TraceError

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True)
class Column:
    """What a column holds. The description and the unit are the catalogue's, where it has them."""

    name: str
    type: str
    description: str | None
    unit: str | None


class Table:
    """An Arrow stream, which may be read any number of times. Get one from `Trace.table`.

    Give it to `polars.DataFrame`, `pyarrow.table` or a DuckDB query. They take its batches without a copy.
    """

    def __init__(self, native: _native.Table) -> None:
        self._native = native

    @property
    def name(self) -> str:
        """The name by which `Trace.tables` lists it."""
        return self._native.name

    @property
    def description(self) -> str | None:
        """What one row is."""
        return self._native.description

    @property
    def columns(self) -> list[Column]:
        """The columns, in their order."""
        return [Column(*column) for column in self._native.columns()]

    def to_arrow(self) -> "pyarrow.Table":
        """Read it all. This needs pyarrow."""
        import pyarrow

        try:
            return pyarrow.table(self)
        except pyarrow.ArrowException as failure:
            # Only its text has crossed Arrow's interface.
            _, is_ours, message = str(failure).partition("TraceError: ")
            raise TraceError(message) if is_ours else failure from None

    def to_pandas(self) -> "pandas.DataFrame":
        """Read it all, into columns that stay Arrow's, so that an integer with nulls stays exact."""
        import pandas

        return self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)

    def __arrow_c_schema__(self) -> object:
        return self._native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    def __repr__(self) -> str:
        return f"<Table {self.name!r} {[column.name for column in self.columns]}>"

    def _repr_html_(self) -> str:
        def row(*texts: str | None) -> str:
            cells = (f'<td style="text-align:left">{html.escape(text or "")}</td>' for text in texts)
            return f"<tr>{''.join(cells)}</tr>"

        rows = "".join(row(column.name, column.type, column.description, column.unit) for column in self.columns)
        return f"<p><b>{html.escape(self.name)}</b> {html.escape(self.description or '')}</p><table>{rows}</table>"


def text_bytes(text: str) -> bytes:
    """Give back the bytes that were recorded. In text, one that is not UTF-8 is U+FFFD and its two hex digits."""
    return re.sub(rb"\xef\xbf\xbd([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), text.encode())
