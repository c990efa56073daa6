import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { readPage, type Page, type Place } from "../logic/eventPages";
import { contains } from "../logic/span";
import type { State } from "../viewer/state";
import { useViewer } from "./hooks";

const PAGE_SIZE = 100;
const SETTLE_MILLISECONDS = 150;

/** Where the table starts: at the cursor or the selection if that is in view, else where the view does. */
function anchorOf({ cursor, range, selection, view }: State): number {
  const times = [cursor, range?.begin, selection?.interval.begin];
  return times.find((time) => typeof time === "number" && contains(view, time)) ?? Math.ceil(view.begin);
}

/** A page of events that follows the timeline and the filters, and can be turned. */
export function useEventPage() {
  const viewer = useViewer("filters");
  const { filters } = viewer.state;
  const here = (): Place => ({ time: anchorOf(viewer.state), direction: "after", skip: 0 });
  const [place, turnTo] = useState(here);
  const [answer, setAnswer] = useState<{ place?: Place; filters?: typeof filters; page?: Page; error?: string }>({});
  const listed = useRef<Page["events"]>([]);
  listed.current = answer.filters === filters ? (answer.page?.events ?? []) : [];

  useEffect(() => {
    let timer = 0;
    let anchor = anchorOf(viewer.state);
    const follow = () => {
      const [before, now] = [anchor, (anchor = anchorOf(viewer.state))];
      // A click in the table moves the cursor, and must not move the table.
      const isListed = now === viewer.state.cursor && listed.current.some((event) => event.time === now);
      if (now !== before && !isListed) turnTo(here());
    };
    const stopFollowing = viewer.watch(["view", "cursor", "range", "selection"], () => {
      clearTimeout(timer);
      timer = window.setTimeout(follow, SETTLE_MILLISECONDS);
    });
    const stopFiltering = viewer.watch(["filters"], () => turnTo(here()));
    return () => {
      clearTimeout(timer);
      stopFollowing();
      stopFiltering();
    };
  }, [viewer]);

  useEffect(() => {
    const request = new AbortController();
    const read = async () => {
      for await (const page of readPage(
        (query) => viewer.client.events(query, filters, request.signal),
        place,
        PAGE_SIZE,
      )) {
        if (!request.signal.aborted) setAnswer({ place, filters, page });
      }
    };
    read().catch((error: unknown) => {
      if (!request.signal.aborted) setAnswer({ place, filters, error: messageOf(error) });
    });
    return () => request.abort();
  }, [place, filters]);

  return { ...answer, isStale: answer.place !== place || answer.filters !== filters, turnTo };
}
