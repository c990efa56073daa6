// Going from one event of a name to the next.
import { readPage, type Place } from "../logic/eventPages";
import { formatTime } from "../logic/format";
import { bringIntoView, reveal } from "./navigation";
import type { Viewer } from "./viewer";

let search = new AbortController();

export function stopSearching(): void {
  search.abort();
}

/** Puts the cursor on the nearest such event after or before it, and lists those events in the table. */
export async function goToOccurrence(viewer: Viewer, name: string, direction: Place["direction"]): Promise<void> {
  stopSearching();
  const { signal } = (search = new AbortController());
  const { cursor, view } = viewer.state;
  const filters = { event: name, thread: "", cpu: "", where: "" };
  const time =
    direction === "before"
      ? (cursor ?? Math.floor(view.end) + 1)
      : cursor === null
        ? Math.ceil(view.begin)
        : cursor + 1;
  try {
    for await (const page of readPage(
      (query) => viewer.client.events(query, filters, signal),
      { time, direction, skip: 0 },
      1,
    )) {
      const event = page.events[0];
      if (page.searching !== null) {
        viewer.say(`Looking for ${name}, now at ${formatTime(page.searching, 1e6)}. Escape stops.`);
      } else if (typeof event?.time === "number") {
        viewer.set({ cursor: event.time, filters, tab: "events", toast: null });
        bringIntoView(viewer, event.time);
        if (event.track !== null) reveal(viewer, event.track);
      } else {
        viewer.say(`No ${name} event ${direction} ${formatTime(cursor ?? time)}.`);
      }
    }
  } catch (error) {
    if (!signal.aborted) viewer.report(error);
  }
}
