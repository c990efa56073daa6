// The view as the URL's hash. Whatever in a hash is malformed, or is not in this trace, is passed over.
import type { Axis, SpanId } from "../api/calls";
import type { Filters } from "../api/client";
import { REPORT_KINDS, type ReportKind } from "../api/reports";
import type { Moment, TrackId } from "../api/types";
import type { Question } from "../api/why";
import type { Levels } from "./charts";
import { clamp, confine, type Span } from "./span";

export const TABS = ["call", "selection", "range", "why", "reports", "flame", "events", "reference", "notes"] as const;
export type Tab = (typeof TABS)[number];
export const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

/** A selected span of some threads, or of all if none is listed. */
export interface Range extends Span {
  tracks: TrackId[];
}

export interface Bookmark {
  /** What the view, the range and the cursor are measured in. */
  axis: Axis;
  view: Span;
  scroll: number;
  /** The beginning of the selected interval. */
  picked: (Moment & { isMark: boolean }) | null;
  pickedCall: SpanId | null;
  range: Range | null;
  cursor: number | null;
  /** What the path and the sentences answer. */
  question: Question | null;
  report: ReportKind;
  pins: TrackId[];
  toggled: ReadonlySet<number>;
  /** The threads whose spans are folded away. */
  folded: ReadonlySet<TrackId>;
  levels: Levels;
  showsEmpty: boolean;
  filters: Filters;
  /** `null` while the bottom panel is closed. */
  tab: Tab | null;
  theme: Theme;
}

export interface Limits {
  /** In time. */
  bounds: Span;
  instructions: Span;
  /** Those that the trace has, the usual one first. */
  axes: Axis[];
  tracks: number;
  groups: number;
  threads: number;
}

export function boundsOn(axis: Axis, limits: Limits): Span {
  return axis === "time" ? limits.bounds : limits.instructions;
}

export function toHash(mark: Bookmark, limits: Limits): string {
  const { axis, view, picked, pickedCall, range, question } = mark;
  const bounds = boundsOn(axis, limits);
  const isWhole = view.begin <= bounds.begin && view.end >= bounds.end;
  const entries = {
    axis: axis === limits.axes[0] ? "" : axis,
    view: isWhole ? "" : [view.begin, view.end].map(Math.round).join(),
    scroll: Math.round(mark.scroll) || "",
    [picked?.isMark ? "mark" : "interval"]: picked ? [picked.track, picked.time].join() : "",
    call: pickedCall ? [pickedCall.thread, pickedCall.lane, pickedCall.number].join() : "",
    range: range ? [range.begin, range.end, ...range.tracks].join() : "",
    cursor: mark.cursor ?? "",
    why: question
      ? [question.track, ...("time" in question ? [question.time] : [question.begin, question.end])].join()
      : "",
    report: mark.report === REPORT_KINDS[0] ? "" : mark.report,
    pins: mark.pins.join(),
    toggled: [...mark.toggled].join(),
    folded: [...mark.folded].join(),
    levels: [...mark.levels].join(),
    empty: mark.showsEmpty ? "shown" : "",
    ...mark.filters,
    tab: mark.tab ?? "",
    theme: mark.theme === "system" ? "" : mark.theme,
  };
  const given = Object.entries(entries).filter(([, value]) => value !== "");
  return new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString().replaceAll("%2C", ",");
}

function questionFrom([track = -1, ...times]: number[], { tracks, bounds }: Limits): Question | null {
  const [begin, end] = times.map((time) => clamp(time, bounds.begin, bounds.end));
  if (track < 0 || track >= tracks || begin === undefined) return null;
  if (end === undefined) return { track, time: begin };
  return begin < end ? { track, begin, end } : null;
}

export function fromHash(hash: string, limits: Limits): Bookmark {
  const { axes, tracks, groups, threads } = limits;
  const entries = new URLSearchParams(hash.replace(/^#/, ""));
  const text = (key: string) => entries.get(key) ?? "";
  const axis = axes.find((axis) => axis === text("axis")) ?? axes[0] ?? "time";
  const bounds = boundsOn(axis, limits);
  const numbers = (key: string) =>
    /^-?\d{1,16}(,-?\d{1,16})*$/.test(text(key)) ? text(key).split(",").map(Number) : [];
  const below = (limit: number, ids: number[]) => [...new Set(ids.filter((id) => id >= 0 && id < limit))];
  const inTrace = (time: number) => clamp(time, bounds.begin, bounds.end);
  const span = (key: string): Span | null => {
    const [begin = 0, end = 0] = numbers(key).map(inTrace);
    return begin < end ? { begin, end } : null;
  };
  const isMark = entries.has("mark");
  const [track = -1, time] = numbers(isMark ? "mark" : "interval");
  const range = span("range");
  const [thread = -1, lane = -1, number = -1] = numbers("call");
  const levels = numbers("levels").flatMap((id, i, all): [number, number][] => {
    const count = all[i + 1] ?? -1;
    return i % 2 === 0 && id >= 0 && id < threads && count >= 0 ? [[id, count]] : [];
  });
  return {
    axis,
    view: confine(span("view") ?? bounds, bounds),
    scroll: Math.max(0, numbers("scroll")[0] ?? 0),
    picked: time !== undefined && track >= 0 && track < tracks ? { track, time: inTrace(time), isMark } : null,
    pickedCall: Math.min(thread, lane, number) >= 0 && thread < threads ? { thread, lane, number } : null,
    range: range && { ...range, tracks: below(tracks, numbers("range").slice(2)) },
    cursor: numbers("cursor").map(inTrace)[0] ?? null,
    question: questionFrom(numbers("why"), limits),
    report: REPORT_KINDS.find((kind) => kind === text("report")) ?? REPORT_KINDS[0],
    pins: below(tracks, numbers("pins")),
    toggled: new Set(below(groups, numbers("toggled"))),
    folded: new Set(below(tracks, numbers("folded"))),
    levels: new Map(levels),
    showsEmpty: text("empty") === "shown",
    filters: { event: text("event"), thread: text("thread"), cpu: text("cpu"), where: text("where") },
    tab: TABS.find((tab) => tab === text("tab")) ?? null,
    theme: THEMES.find((theme) => theme === text("theme")) ?? "system",
  };
}
