// An interval's value in words.
import type { StateId, Timeline } from "../api/types";

type Names = Pick<Timeline, "states" | "tracks" | "labels">;

/** The bare value, as it is written on an interval; empty if there is none. */
export function valueText(names: Names, state: StateId, value: number): string {
  if (value < 0) return "";
  switch (names.states[state]?.detail ?? "none") {
    case "none":
      return "";
    case "track":
    case "waker":
    case "rival":
      return names.tracks[value]?.label ?? "";
    case "label":
      return names.labels[value] ?? "";
    case "depth":
      return String(value);
    case "kilohertz":
      return value >= 1e6 ? `${Math.round(value / 1e4) / 100} GHz` : `${Math.round(value / 1e3)} MHz`;
  }
}

/** Empty if the interval is no span. */
export function spanName(names: Names, state: StateId, value: number): string {
  return names.states[state]?.kind === "span" ? valueText(names, state, value) : "";
}

const CAPTIONS = {
  none: "",
  track: "Running",
  waker: "Woken by",
  rival: "CPU taken by",
  label: "In",
  depth: "Queue depth",
  kilohertz: "Speed",
};

export interface Detail {
  caption: string;
  text: string;
  /** Whether the value is a track, which can be linked to. */
  isTrack: boolean;
}

export function detailOf(names: Names, state: StateId, value: number): Detail | null {
  const text = valueText(names, state, value);
  const detail = names.states[state]?.detail ?? "none";
  // A span's name is its title.
  return text && !spanName(names, state, value)
    ? { caption: CAPTIONS[detail], text, isTrack: ["track", "waker", "rival"].includes(detail) }
    : null;
}

/** What is written on an interval. Another thread's name alone would read as if that one ran here. */
export function labelOf(names: Names, state: StateId, value: number): string {
  const text = valueText(names, state, value);
  const detail = names.states[state]?.detail;
  return text && (detail === "waker" || detail === "rival") ? `by ${text}` : text;
}
