import type { Timeline, TrackId } from "../api/types";

export interface Match {
  text: string;
  track: TrackId | null;
  /** An index in `Calls.functions`. */
  function?: number;
  /** A chart that has no row to be under. */
  thread?: number;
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

/** Rows and charts by name or id, then functions, then event names. */
export function search(timeline: Pick<Timeline, "tracks" | "event_names" | "calls">, typed: string, limit: number) {
  const query = typed.trim().toLowerCase();
  if (query === "") return { matches: [], more: 0 };
  // Rows of spans bear their thread's name, and would crowd out the other threads.
  const labels = timeline.tracks.map((track) => (track.parent === null ? track.label : ""));
  const rows = best(labels, query, limit, (track) => (timeline.tracks[track]?.active ? 0 : 1));
  const events = best(timeline.event_names, query, limit, () => 0);
  const { threads = [], functions = [] } = timeline.calls ?? {};
  const threadNames = threads.map((thread) => (thread.track === null ? thread.label : ""));
  const functionNames = functions.map(([name, calls]) => (calls > 0 ? name : ""));
  const [charts, called] = [best(threadNames, query, limit, () => 0), best(functionNames, query, limit, () => 0)];
  const matches: Match[] = [
    ...rows.indexes.map((track) => ({ text: labels[track] ?? "", track })),
    ...charts.indexes.map((thread) => ({ text: threadNames[thread] ?? "", track: null, thread })),
    ...called.indexes.map((id) => ({ text: functionNames[id] ?? "", track: null, function: id })),
    ...events.indexes.map((index) => ({ text: timeline.event_names[index] ?? "", track: null })),
  ];
  return { matches, more: rows.more + charts.more + called.more + events.more };
}
