// Keeps the cache filled for the view, one request at a time.
import type { Client } from "../api/client";
import type { TrackId } from "../api/types";
import { latestOnly, sleep } from "./latest";
import type { RowCache } from "./rowCache";
import { length, type Span } from "./span";

export const MOST_TRACKS = 256;
const MOST_BUCKETS = 8192;
/** Loaded on each side of the view, as a share of it. */
const MARGIN = 0.3;
const WIDEST_BUCKET_PIXELS = 1.5;
const RETRY_MILLISECONDS = 1000;

export interface Need {
  view: Span;
  /** In CSS pixels. */
  width: number;
  tracks: TrackId[];
  /** Loaded once `tracks` are. */
  nearby: TrackId[];
}

/** The span and the bucket size to ask for. Buckets are aligned, so that they do not shimmer during a pan. */
export function plan(view: Span, width: number, bounds: Span): Span & { step: number } {
  const pixels = Math.min(width, MOST_BUCKETS / 3);
  const step = 2 ** Math.max(0, Math.floor(Math.log2((length(view) / pixels) * WIDEST_BUCKET_PIXELS)));
  const margin = length(view) * MARGIN;
  const begin = Math.floor(Math.max(bounds.begin, view.begin - margin) / step) * step;
  const end = (Math.floor(Math.min(bounds.end, view.end + margin) / step) + 1) * step;
  return { begin, end, step };
}

/** Returns a function to be told what each frame needs. It says whether the rows in sight are all there. */
export function rowLoader(
  client: Pick<Client, "rows">,
  cache: RowCache,
  bounds: Span,
  onSettled: (error?: unknown) => void,
): (need: Need) => boolean {
  const lacking = (tracks: TrackId[], { view, width }: Need) => {
    const { step } = plan(view, width, bounds);
    return tracks.filter((track) => !cache.has(track, view, step));
  };
  const load = latestOnly(async (need: Need) => {
    const inSight = lacking(need.tracks, need);
    const tracks = (inSight.length > 0 ? inSight : lacking(need.nearby, need)).slice(0, MOST_TRACKS);
    if (tracks.length === 0) return;
    const span = plan(need.view, need.width, bounds);
    try {
      for (const row of await client.rows(tracks, span.begin, span.end, length(span) / span.step)) cache.add(row, span);
      cache.trim(new Set([...need.tracks, ...need.nearby]));
      onSettled();
    } catch (error) {
      onSettled(error);
      await sleep(RETRY_MILLISECONDS);
    }
  });
  return (need) => {
    load(need);
    return lacking(need.tracks, need).length === 0;
  };
}
