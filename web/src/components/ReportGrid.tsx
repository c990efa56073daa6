// One table of a report, sorted by any column.
import { Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ReportRow, ReportTable } from "../api/reports";
import { formatCount } from "../logic/format";
import { columnsOf, FIRST_ORDER, sortRows, type Column } from "../logic/reportColumns";
import { SmallHistogram } from "./Histogram";
import { Icon } from "./Icon";

/** The column that follows the histograms. */
const AFTER_HISTOGRAM = "count";

interface Props {
  table: ReportTable;
  chosen: ReportRow;
  onChoose: (row: ReportRow) => void;
}

function Line({ table, chosen, onChoose, row, columns }: Props & { row: ReportRow; columns: Column[] }) {
  const name = row === table.whole ? `All ${formatCount(table.rows.length + table.more, "row")}` : row.name;
  // Choosing a row must not draw some 5,000 cells again.
  const cells = useMemo(
    () =>
      columns.slice(1).map(({ title, isNumber, text }) => (
        <Fragment key={title}>
          {title === AFTER_HISTOGRAM && (
            <td>
              <SmallHistogram bins={row.histogram} axis={table.whole.histogram} />
            </td>
          )}
          <td class={isNumber ? "number" : "words"} title={isNumber ? undefined : text(row)}>
            {text(row)}
          </td>
        </Fragment>
      )),
    [row, columns],
  );
  return (
    <tr class={row === chosen ? "chosen" : undefined} onClick={() => onChoose(row)}>
      <th scope="row">
        <button type="button" title={name} aria-pressed={row === chosen}>
          {name}
        </button>
      </th>
      {cells}
    </tr>
  );
}

export function ReportGrid(props: Props) {
  const { table } = props;
  const columns = useMemo(() => columnsOf(table), [table]);
  const [wanted, setOrder] = useState(FIRST_ORDER);
  // Another range may lack the column.
  const order = columns.some(({ title }) => title === wanted.title) ? wanted : FIRST_ORDER;
  const by = columns.find(({ title }) => title === order.title);
  const rows = useMemo(() => (by ? sortRows(table.rows, by, order.isDescending) : []), [table, order]);
  const keys = useMemo(() => new Map(table.rows.map((row, i) => [row, i])), [table]);
  const heading = ({ title, meaning, isNumber }: Column) => {
    const isCurrent = title === order.title;
    return (
      <Fragment key={title}>
        {title === AFTER_HISTOGRAM && (
          <th scope="col" title="Histograms on one axis, with longer durations to the right">
            durations
          </th>
        )}
        <th
          scope="col"
          class={isNumber ? "number" : undefined}
          aria-sort={isCurrent ? (order.isDescending ? "descending" : "ascending") : undefined}
        >
          <button
            type="button"
            title={meaning}
            onClick={() => setOrder({ title, isDescending: isCurrent ? !order.isDescending : isNumber })}
          >
            {title}
            {isCurrent && <Icon name={order.isDescending ? "down" : "up"} />}
          </button>
        </th>
      </Fragment>
    );
  };
  return (
    <table class="grid" aria-label={table.title}>
      <thead>
        <tr>{columns.map(heading)}</tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <Line key={keys.get(row)} {...props} row={row} columns={columns} />
        ))}
      </tbody>
      <tfoot>
        <Line {...props} row={table.whole} columns={columns} />
      </tfoot>
    </table>
  );
}
