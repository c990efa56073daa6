// A timeline that never changes, and what has been loaded of it. A stored trace is one; a live source gives many.
import type { Client } from "../api/client";
import type { Overview, Timeline } from "../api/types";
import { Charts, extents } from "../logic/charts";
import type { Limits } from "../logic/hash";
import { LaneCache } from "../logic/lanes";
import { spanRows, type SpanRows } from "../logic/nesting";
import { RowCache } from "../logic/rowCache";
import type { Section } from "../logic/sections";

export const OVERVIEW_BUCKETS = 4096;

export interface LiveParts {
  /** Whether it has only the states of the last moments. The server soon forgets such a frame. */
  isMoving: boolean;
  /** Loaded ahead, to be painted with the rows. */
  overview: Overview;
  /** By track, a number that it keeps from frame to frame. */
  keys: readonly number[];
}

export class Frame {
  readonly limits: Limits;
  readonly cache = new RowCache();
  readonly lanes = new LaneCache();
  readonly charts: Charts;
  readonly spans: SpanRows;

  constructor(
    readonly client: Client,
    readonly timeline: Timeline,
    readonly sections: Section[],
    readonly live: LiveParts | null = null,
  ) {
    timeline.losses.sort((a, b) => a.begin - b.begin);
    this.charts = new Charts(timeline.calls);
    this.spans = spanRows(timeline);
    this.limits = {
      ...extents(timeline),
      tracks: timeline.tracks.length,
      groups: timeline.groups.length,
      threads: this.charts.threads.length,
    };
  }

  get isMoving(): boolean {
    return this.live?.isMoving ?? false;
  }
}
