// The server's answers. Times are nanoseconds since the trace's first event.
import type { Calls } from "./calls";
import type { Figures } from "./live";

/** An index in `Timeline.tracks`. */
export type TrackId = number;
/** An index in `Timeline.states`. */
export type StateId = number;

export interface Status {
  phase: "indexing" | "ready" | "failed";
  done: number;
  total: number;
  error: string | null;
  title: string;
  /** Only of a live source. */
  live?: Partial<Figures>;
}

export type Pattern = "solid" | "rising" | "falling" | "bars" | "dots";

export interface StateInfo {
  id: string;
  kind: string;
  name: string;
  meaning: string;
  events: string;
  lttv: string | null;
  colors: [light: string, dark: string];
  pattern: Pattern;
  /** Percent of the row. */
  height: number;
  /** What an interval's value stands for. */
  detail: "none" | "track" | "waker" | "rival" | "label" | "depth" | "kilohertz";
  occurs: boolean;
  /** Whether the legend has it: Linux and an RTOS have different states. */
  listed: boolean;
}

export interface Track {
  kind: string;
  label: string;
  number: number;
  pid: number | null;
  /** For a row of spans, their thread. Its `number` is their depth. */
  parent: TrackId | null;
  machine: number;
  active: boolean;
  begin: number;
  end: number;
}

export interface Group {
  title: string;
  tracks: TrackId[];
}

export interface Loss {
  machine: number;
  cpu: number | null;
  begin: number;
  end: number;
  cause: string;
  damage: boolean;
}

export interface Missing {
  what: string;
  events: string;
  command: string;
}

export interface Timeline {
  title: string;
  facts: [label: string, text: string][];
  /** As text, because a number would be rounded. */
  origin_ns: string;
  origin_text: string;
  duration: number;
  events: number;
  has_stacks: boolean;
  states: StateInfo[];
  kinds: { id: string; title: string }[];
  loss: { name: string; meaning: string };
  tracks: Track[];
  groups: Group[];
  labels: string[];
  event_names: string[];
  losses: Loss[];
  missing: Missing[];
  notices: string[];
  /** Of an instruction trace. */
  calls: Calls | null;
}

/** Interval `i` lasts from `times[i]` to `times[i + 1]`. */
export interface ExactRow {
  track: TrackId;
  times: ArrayLike<number>;
  states: ArrayLike<StateId>;
  values: ArrayLike<number>;
}

export interface BucketedRow {
  track: TrackId;
  start: number;
  step: number;
  /** Runs of `repeat, value, k`, each followed by `k` pairs of a state and its share out of 255. */
  buckets: ArrayLike<number>;
}

export type Row = ExactRow | BucketedRow;

export interface Overview {
  step: number;
  busy: number[];
}

export interface Field {
  name: string;
  raw: string;
  reading: string | null;
  meaning: string | null;
  unit: string | null;
}

export interface TraceEvent {
  time: number | null;
  name: string;
  cpu: number | null;
  tid: number | null;
  thread: string | null;
  track: TrackId | null;
  text: string;
  summary: string | null;
  fields: Field[];
}

export interface Moment {
  track: TrackId;
  time: number;
}

export interface Interval {
  track: TrackId;
  index: number;
  begin: number;
  end: number;
  state: StateId;
  value: number;
  cpu: number | null;
  waker: Moment | null;
  overlaps_loss: boolean;
  began?: TraceEvent[];
  ended?: TraceEvent[];
}

export interface EventBatch {
  events: TraceEvent[];
  /** With `skip`, the place to go on from. */
  reached: number;
  skip: number;
  done: boolean;
  hints: string[];
}

export type Totals = [state: StateId, ns: number][];

export interface Summary {
  rows: { track: TrackId; totals: Totals }[];
  more: number;
  totals: Totals;
}

export interface FlameCell {
  label: string;
  binary: string | null;
  /** An index in `Profile.kinds`. */
  kind: number;
  depth: number;
  /** As shares of the whole. */
  left: number;
  share: number;
  weight: number;
  samples: number;
}

export interface Profile {
  event: string | null;
  /** Those that have samples in the range. */
  events: string[];
  /** Whether weights are nanoseconds. */
  is_time: boolean;
  weight: number;
  samples: number;
  losses: number;
  kinds: { name: string; colors: [light: string, dark: string] }[];
  /** Each comes before its callees. */
  cells: FlameCell[];
  notices: { text: string; help: string | null }[];
}

export interface Samples {
  /** The length of a bucket. */
  step: number;
  /** For each name of thread. */
  rows: { name: string; samples: number; counts: number[] }[];
  more: number;
}
