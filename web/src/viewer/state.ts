import type { ChartSpan, LaneId } from "../api/calls";
import type { Figures } from "../api/live";
import type { EntryName } from "../api/reference";
import type { Interval, Moment, TrackId } from "../api/types";
import type { Why } from "../api/why";
import type { Highlight, ThemeColors } from "../draw/palette";
import type { Bookmark } from "../logic/hash";
import type { Bar } from "../logic/lanes";
import type { Path } from "../logic/path";
import type { Aim } from "../logic/row";
import type { Span } from "../logic/span";
import type { Frame } from "./frame";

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

export interface Live {
  /** A moving frame stays on screen while the held one is `preparing`, and is `stopped` there if that fails. */
  mode: "following" | "preparing" | "held" | "stopped";
  figures: Figures;
  /** How many events had come when the picture stopped. */
  eventsAtHold: number;
  /** Why it is `stopped`. */
  failure: string | null;
}

/** All that the page shows. What the URL keeps is in `Bookmark`. */
export interface State extends Bookmark {
  /** All times and ids are this frame's. */
  frame: Frame;
  /** `null` for a stored trace. */
  live: Live | null;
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
