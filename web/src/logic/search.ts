import type { Timeline, TrackId } from "../api/types";

export interface Match {
  text: string;
  track: TrackId | null;
}

/** The indexes of the best `limit` texts that hold `query`: whole matches, then beginnings, then the rest. */
function best(texts: string[], query: string, limit: number, penalty: (index: number) => number) {
  const found: { index: number; rank: number }[] = [];
  texts.forEach((original, index) => {
    const text = original.toLowerCase();
    const at = text.indexOf(query);
    if (at < 0) return;
    const isWhole = text === query || text.split("/").includes(query);
    found.push({ index, rank: (isWhole ? 0 : at === 0 ? 2 : 4) + penalty(index) });
  });
  found.sort((a, b) => a.rank - b.rank);
  return { indexes: found.slice(0, limit).map(({ index }) => index), more: Math.max(0, found.length - limit) };
}

/** Rows by name or id, then event names, which have no track. */
export function search(timeline: Pick<Timeline, "tracks" | "event_names">, typed: string, limit: number) {
  const query = typed.trim().toLowerCase();
  if (query === "") return { matches: [], more: 0 };
  const labels = timeline.tracks.map((track) => track.label);
  const rows = best(labels, query, limit, (track) => (timeline.tracks[track]?.active ? 0 : 1));
  const events = best(timeline.event_names, query, limit, () => 0);
  const matches: Match[] = [
    ...rows.indexes.map((track) => ({ text: labels[track] ?? "", track })),
    ...events.indexes.map((index) => ({ text: timeline.event_names[index] ?? "", track: null })),
  ];
  return { matches, more: rows.more + events.more };
}
