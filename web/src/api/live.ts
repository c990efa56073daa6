// What the server tells of a source that is still being recorded.

export interface Figures {
  /** The latest moving frame; `null` until the first event. */
  frame: number | null;
  events: number;
  /** Events a second. */
  rate: number;
  /** How far behind the latest ordered event is. */
  delay_ns: number;
  /** How long a silent CPU is waited for. */
  hold_ns: number;
  late_events: number;
  lost_events: number;
  lost_packets: number;
  /** Damage, and losses that were not counted. */
  other_gaps: number;
  kept_bytes: number;
  most_bytes: number;
  /** Whether the oldest events have been dropped. */
  was_full: boolean;
  /** The last error. */
  trouble: string | null;
  /** Why the source has ended. */
  ending: string | null;
}

/** For the first instant, the server has only `frame`. */
export const NO_FIGURES: Figures = {
  frame: null,
  events: 0,
  rate: 0,
  delay_ns: 0,
  hold_ns: 0,
  late_events: 0,
  lost_events: 0,
  lost_packets: 0,
  other_gaps: 0,
  kept_bytes: 0,
  most_bytes: 0,
  was_full: false,
  trouble: null,
  ending: null,
};
