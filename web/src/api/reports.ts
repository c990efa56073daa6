// The reports of durations.
import type { TrackId } from "./types";

export const REPORT_KINDS = ["latency", "syscalls", "irqs", "io", "locks", "spans"] as const;
export type ReportKind = (typeof REPORT_KINDS)[number];

/** The durations from `from` up to, but not including, `to`. */
export interface Bin {
  from: number;
  to: number;
  count: number;
}

export interface WorstCase {
  /** Its row's. */
  name: string;
  begin: number;
  duration: number;
  track: TrackId | null;
  thread: string | null;
  detail: string | null;
}

export interface ReportRow {
  name: string;
  /** One for each of the table's `columns`. */
  cells: { text: string; amount: number | null }[];
  count: number;
  /** Cases that lack an end, and so are in no other figure. */
  untimed: number;
  total: number;
  /** These are `null` if the count is 0. */
  mean: number | null;
  p50: number | null;
  p90: number | null;
  p99: number | null;
  max: number | null;
  /** Each is twice as wide as the one before. */
  histogram: Bin[];
  worst: WorstCase[];
}

export interface ReportTable {
  title: string;
  /** Of the rows' names. */
  heading: string;
  columns: string[];
  /** The largest total first. */
  rows: ReportRow[];
  more: number;
  /** All rows as one, with no name and no cells. */
  whole: ReportRow;
}

export interface Report {
  tables: ReportTable[];
  notes: string[];
}
