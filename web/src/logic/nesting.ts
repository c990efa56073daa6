// The rows of spans, which hang under their thread's.
import type { Timeline, TrackId } from "../api/types";

/** For each thread that has spans, its rows of them, the outermost first. */
export type SpanRows = ReadonlyMap<TrackId, readonly TrackId[]>;

export function spanRows({ groups, tracks }: Pick<Timeline, "groups" | "tracks">): SpanRows {
  const rows = new Map<TrackId, TrackId[]>();
  for (const track of groups.flatMap((group) => group.tracks)) {
    const thread = tracks[track]?.parent ?? null;
    if (thread === null) continue;
    const others = rows.get(thread) ?? [];
    others.push(track);
    rows.set(thread, others);
  }
  return rows;
}

/** The thread whose states or spans a row shows; `null` for a resource. */
export function threadOf({ tracks }: Pick<Timeline, "tracks">, id: TrackId): TrackId | null {
  const track = tracks[id];
  return track?.kind === "thread" ? id : (track?.parent ?? null);
}
