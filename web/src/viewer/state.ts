import type { ChartSpan, LaneId } from "../api/calls";
import type { EntryName } from "../api/reference";
import type { Interval, Moment, TrackId } from "../api/types";
import type { Why } from "../api/why";
import type { Highlight, ThemeColors } from "../draw/palette";
import type { Bookmark } from "../logic/hash";
import type { Bar } from "../logic/lanes";
import type { Path } from "../logic/path";
import type { Aim } from "../logic/row";
import type { Span } from "../logic/span";

/** Where a link leads. A case on a thread that has no row has only its times. */
export interface Place extends Span {
  track: TrackId | null;
}

export interface Selection {
  interval: Interval;
  wakeUp: { from: Moment; to: Moment } | null;
  /** Whether the events at its ends are still being read. */
  isLoading: boolean;
}

export interface Hover {
  track: TrackId;
  interval: Interval | null;
  mix: Aim["mix"];
}

export interface ChartHover extends LaneId {
  bar: Bar;
  /** Of the pointer, along the axis. */
  place: number;
  /** For a bar of one. */
  span: ChartSpan | null;
}

/** All that the page shows, beside the trace. What the URL keeps is in `Bookmark`. */
export interface State extends Bookmark {
  /** Of the rows' canvas, in CSS pixels. */
  width: number;
  height: number;
  /** Device pixels in a CSS pixel. */
  ratio: number;
  isDark: boolean;
  colors: ThemeColors;
  /** The row that the keys act on. */
  row: TrackId | null;
  selection: Selection | null;
  /** The answer to `question`. It and the error are both `null` while that is awaited. */
  why: { answer: Why; path: Path } | null;
  whyError: string | null;
  /** Marked by the last link that was followed. It selects nothing, so the range and its report stay. */
  place: Place | null;
  /** What is selected in a call chart. */
  call: ChartSpan | null;
  /** Whether a call's listing goes inside its callees. */
  listsCallees: boolean;
  /** Within the rows' canvas. */
  pointer: { x: number; y: number } | null;
  hover: Hover | null;
  chartHover: ChartHover | null;
  highlight: Highlight;
  showsHelp: boolean;
  /** What the reference shows. */
  entry: EntryName | null;
  /** Counts the answers that have reached the caches. */
  loads: number;
  isReachable: boolean;
  /** A passing message. */
  toast: string | null;
}
