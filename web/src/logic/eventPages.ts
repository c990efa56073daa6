// Pages of events. The server bounds the work of a request, so a page of rare events takes several.
import type { EventQuery } from "../api/client";
import type { EventBatch, TraceEvent } from "../api/types";

/** Where a page starts from. Events can share a time: `skip` counts those at `time` that come before the place. */
export type Place = Omit<EventQuery, "limit">;

export interface Page {
  events: TraceEvent[];
  hints: string[];
  /** While the search goes on, the time that it has reached. */
  searching: number | null;
  earlier: Place | null;
  later: Place | null;
}

const timeOf = (event: TraceEvent | undefined) => event?.time ?? 0;
const countAt = (events: TraceEvent[], time: number) => events.filter((event) => timeOf(event) === time).length;

/** The place after `events`, which were read from `start`, once the search has got to `time`. */
function after(start: Place, events: TraceEvent[], time: number): Place {
  return { direction: "after", time, skip: countAt(events, time) + (time === start.time ? start.skip : 0) };
}

function forwardPage(start: Place, events: TraceEvent[], size: number, isDone: boolean) {
  const earlier: Place =
    start.skip > 0 ? { ...start, skip: Math.max(0, start.skip - size) } : { ...start, direction: "before" };
  const later = isDone || events.length === 0 ? null : after(start, events, timeOf(events.at(-1)));
  return { events, earlier: start.time > 0 || start.skip > 0 ? earlier : null, later };
}

function backwardPage(start: Place, found: TraceEvent[], isDone: boolean) {
  // The first events may be only some of those at their time. They are left whole to the page before.
  const tied = countAt(found, timeOf(found[0]));
  const events = isDone || tied === found.length ? found : found.slice(tied);
  const earlier: Place | null = isDone || events.length === 0 ? null : { ...start, time: timeOf(events[0]) };
  return { events, earlier, later: after(start, [], start.time) };
}

/** Yields the page as it fills. The last one yielded is complete. */
export async function* readPage(
  request: (query: EventQuery) => Promise<EventBatch>,
  start: Place,
  size: number,
): AsyncGenerator<Page> {
  const isForward = start.direction === "after";
  let events: TraceEvent[] = [];
  for (let place = start; ;) {
    const batch = await request({ ...place, limit: size - events.length });
    events = isForward ? [...events, ...batch.events] : [...batch.events, ...events];
    const isStuck = batch.events.length === 0 && batch.reached === place.time;
    const isFull = events.length >= size;
    if (batch.done || isFull || isStuck) {
      const isDone = batch.done && !isFull;
      const page = isForward ? forwardPage(start, events, size, isDone) : backwardPage(start, events, isDone);
      yield { ...page, hints: batch.hints, searching: null };
      return;
    }
    yield { events, hints: batch.hints, searching: batch.reached, earlier: null, later: null };
    place = isForward ? after(start, events, batch.reached) : { ...start, time: batch.reached };
  }
}
