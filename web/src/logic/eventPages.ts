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

/** Yields the page as it fills. The last one yielded is complete. */
export async function* readPage(
  request: (query: EventQuery) => Promise<EventBatch>,
  start: Place,
  size: number,
): AsyncGenerator<Page> {
  const isForward = start.direction === "after";
  const isAtStart = isForward && start.time <= 0 && start.skip === 0;
  const back: Place | null = isAtStart ? null : { ...start, direction: isForward ? "before" : "after" };
  let events: TraceEvent[] = [];
  for (let place = start, isComplete = false; !isComplete;) {
    const { hints, reached, skip, done, ...batch } = await request({ ...place, limit: size - events.length });
    events = isForward ? [...events, ...batch.events] : [...batch.events, ...events];
    isComplete = done || events.length >= size || (reached === place.time && skip === place.skip);
    place = { ...place, time: reached, skip };
    const onward = isComplete && !done ? place : null;
    const [earlier, later] = isForward ? [back, onward] : [onward, back];
    yield { events, hints, searching: isComplete ? null : reached, earlier, later };
  }
}
