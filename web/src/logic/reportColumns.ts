// The columns of a report's table, and sorting by one.
import type { ReportRow, ReportTable } from "../api/reports";
import { formatDuration } from "./format";

export interface Column {
  title: string;
  meaning?: string;
  isNumber: boolean;
  /** Whether it helps to tell the rows apart. */
  isName?: boolean;
  text: (row: ReportRow) => string;
  /** What it sorts by; `null` for an empty cell. */
  key: (row: ReportRow) => number | string | null;
}

export interface Order {
  /** A column's. */
  title: string;
  isDescending: boolean;
}

/** The server's order. */
export const FIRST_ORDER: Order = { title: "total", isDescending: true };

const formatNumber = (count: number) => count.toLocaleString("en-US");
const collator = new Intl.Collator("en", { numeric: true });

function figure(
  name: "count" | "untimed" | "total" | "mean" | "p50" | "p90" | "p99" | "max",
  format: (value: number) => string,
  meaning: string,
): Column {
  const key = (row: ReportRow) =>
    name === "count" || (name === "untimed" ? row.untimed : row.count) > 0 ? row[name] : null;
  const text = (row: ReportRow) => {
    const value = key(row);
    return value === null ? "" : format(value);
  };
  return { title: name, meaning, isNumber: true, text, key };
}

/** The name, the figures that every table has, and the table's own columns. Where names recur, its words follow the name. */
export function columnsOf({ heading, columns, rows }: ReportTable): Column[] {
  const namesRecur = new Set(rows.map((row) => row.name)).size < rows.length;
  const own = columns.map((title, i): Column => {
    const isNumber = rows.some((row) => typeof row.cells[i]?.amount === "number");
    const text = (row: ReportRow) => row.cells[i]?.text ?? "";
    return {
      title,
      isNumber,
      isName: namesRecur && !isNumber,
      text,
      key: (row) => (isNumber ? (row.cells[i]?.amount ?? null) : text(row) || null),
    };
  });
  const untimed = figure("untimed", formatNumber, "Cases that lack an end, and so are in no other figure");
  return [
    { title: heading, isNumber: false, isName: true, text: (row) => row.name, key: (row) => row.name },
    ...own.filter((column) => column.isName),
    figure("count", formatNumber, "Cases that have a duration"),
    figure("total", formatDuration, "The sum of their durations"),
    figure("mean", formatDuration, "The total over the count"),
    figure("p50", formatDuration, "Half of them took no longer"),
    figure("p90", formatDuration, "90% of them took no longer"),
    figure("p99", formatDuration, "99% of them took no longer"),
    figure("max", formatDuration, "The longest"),
    ...own.filter((column) => !column.isName),
    ...(rows.some((row) => row.untimed > 0) ? [untimed] : []),
  ];
}

export function nameOf(table: ReportTable, row: ReportRow): string {
  const words = columnsOf(table).map((column) => (column.isName ? column.text(row) : ""));
  return words.filter(Boolean).join(" · ");
}

/** Empty cells come last either way. */
export function sortRows(rows: ReportRow[], { key }: Column, isDescending: boolean): ReportRow[] {
  return rows.toSorted((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
    return isDescending ? -order : order;
  });
}
