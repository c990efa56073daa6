// Times and counts as text.
import type { Axis } from "../api/calls";
import { clamp, length, shift, type Span } from "./span";

const UNITS = [
  { name: "s", digits: 9 },
  { name: "ms", digits: 6 },
  { name: "µs", digits: 3 },
] as const;

function unitFor(ns: number): { name: string; digits: number } {
  return UNITS.find((unit) => Math.abs(ns) >= 10 ** unit.digits) ?? { name: "ns", digits: 0 };
}

/** Four significant digits, in the unit that suits. */
export function formatDuration(ns: number): string {
  const rounded = Number(Math.round(ns).toPrecision(4));
  const unit = unitFor(rounded);
  return `${rounded / 10 ** unit.digits} ${unit.name}`;
}

/** Exact down to `step`, a round number of nanoseconds, with the decimals in threes. */
export function formatTime(ns: number, step = 1, unit = unitFor(1e9)): string {
  const digits = String(Math.abs(Math.round(ns))).padStart(unit.digits + 1, "0");
  const point = digits.length - unit.digits;
  const decimals = digits.slice(point, Math.max(point, digits.length - Math.floor(Math.log10(step))));
  const fraction = decimals && `.${decimals.replace(/(\d{3})(?=\d)/g, "$1\u202f")}`;
  return `${ns < 0 ? "−" : ""}${digits.slice(0, point)}${fraction} ${unit.name}`;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** In powers of 1024, as `--max-size` counts. */
export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, units.length - 1);
  const size = bytes / 1024 ** power;
  return `${Number(size.toFixed(size < 10 ? 1 : 0))} ${units[power] ?? ""}`;
}

export function formatPercent(share: number): string {
  if (share > 0 && share < 0.01) return "<1%";
  return share < 1 && share > 0.99 ? ">99%" : `${Math.round(share * 100)}%`;
}

/** A length along an axis. */
export function formatLength(span: Span, axis: Axis): string {
  return axis === "time" ? formatDuration(length(span)) : formatCount(Math.round(length(span)), "instruction");
}

export interface Tick {
  time: number;
  label: string;
}

/** Places within `shown` that are round when counted from `zero`, far enough apart for their labels. */
export function ticks(shown: Span, width: number, axis: Axis = "time", zero = 0): Tick[] {
  const view = shift(shown, -zero);
  const unit = unitFor(Math.max(view.end, -view.begin));
  const format = (place: number, step: number) =>
    axis === "time" ? formatTime(place, step, unit) : Math.round(place).toLocaleString("en-US");
  const room = 30 + 7 * format(view.end, Math.max(1, length(view) / 20)).length;
  const least = Math.max(1, (length(view) * room) / Math.max(width, 1));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(view.begin / step);
  return Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, i) => {
    const time = (first + i) * step;
    return { time: time + zero, label: time === 0 ? "0" : format(time, step) };
  });
}
