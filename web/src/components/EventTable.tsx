import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Filters } from "../api/client";
import type { TraceEvent } from "../api/types";
import type { Place } from "../logic/eventPages";
import { formatTime } from "../logic/format";
import { bringIntoView } from "../viewer/navigation";
import { EventCard } from "./EventCard";
import { useViewer } from "./hooks";
import { useEventPage } from "./useEventPage";

const FILTERS: [key: keyof Filters, label: string, example: string][] = [
  ["event", "Event", "sched_*, irq_*"],
  ["thread", "Thread", "name or id"],
  ["cpu", "CPU", "0, 1"],
  ["where", "Where", "ret < 0"],
];

/** A filter applies on Enter or on leaving its box, since a half-typed one is an error. */
function FilterBoxes() {
  const viewer = useViewer("filters");
  const { filters } = viewer.state;
  const [draft, setDraft] = useState(filters);
  useLayoutEffect(() => setDraft(filters), [filters]);
  return (
    <>
      {FILTERS.map(([key, label, example]) => (
        <label key={key} class={`filter ${key}-filter`}>
          {label}
          <input
            value={draft[key]}
            placeholder={example}
            spellcheck={false}
            autocomplete="off"
            onInput={(event) => setDraft({ ...draft, [key]: event.currentTarget.value })}
            onChange={(event) => viewer.set({ filters: { ...viewer.state.filters, [key]: event.currentTarget.value } })}
          />
        </label>
      ))}
    </>
  );
}

export function EventTable() {
  const viewer = useViewer("cursor");
  const { page, place, error, isStale, turnTo } = useEventPage();
  const [clicked, setClicked] = useState<TraceEvent | null>(null);
  const table = useRef<HTMLDivElement>(null);
  const { cursor } = viewer.state;
  const events = page?.events ?? [];
  const chosen = [...events.filter((event) => event === clicked), ...events].find(
    (event) => event.time === cursor && (cursor !== null || event === clicked),
  );

  useLayoutEffect(
    () => table.current?.scrollTo({ top: place?.direction === "before" ? table.current.scrollHeight : 0 }),
    [place],
  );
  useLayoutEffect(() => table.current?.querySelector(".chosen")?.scrollIntoView({ block: "nearest" }), [chosen]);

  const choose = (event: TraceEvent) => {
    setClicked(event);
    viewer.set({ cursor: event.time, row: event.track ?? viewer.state.row });
    if (event.time !== null) bringIntoView(viewer, event.time);
  };
  const pager = (label: string, to: Place | null | undefined) => (
    <button type="button" class="button" disabled={!to} onClick={() => to && turnTo(to)}>
      {label}
    </button>
  );

  return (
    <div class="event-table" aria-busy={isStale || typeof page?.searching === "number"}>
      <div class="toolbar">
        <FilterBoxes />
        {pager("Earlier", page?.earlier)}
        {pager("Later", page?.later)}
      </div>
      <div class="split">
        <div class="table" ref={table}>
          {error && (
            <pre class="error" role="alert">
              {error}
            </pre>
          )}
          {events.length > 0 && (
            <table class="grid">
              <thead>
                <tr>
                  <th class="time">Time</th>
                  <th class="cpu">CPU</th>
                  <th class="thread">Thread</th>
                  <th class="name">Event</th>
                  <th>Fields</th>
                </tr>
              </thead>
              <tbody>
                {events.map((event, i) => (
                  <tr
                    key={i}
                    class={event === chosen ? "chosen" : undefined}
                    tabIndex={0}
                    onClick={() => choose(event)}
                    onKeyDown={({ key }) => key === "Enter" && choose(event)}
                  >
                    <td>{event.time !== null && formatTime(event.time)}</td>
                    <td>{event.cpu}</td>
                    <td>{viewer.timeline.tracks[event.track ?? -1]?.label ?? event.thread ?? event.tid}</td>
                    <td>{event.name}</td>
                    <td class="muted">{event.text}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          )}
          {typeof page?.searching === "number" && (
            <p class="placeholder">Searching, now at {formatTime(page.searching, 1e6)}…</p>
          )}
          {page?.searching === null && events.length === 0 && place && (
            <p class="placeholder">
              No event {place.direction} {formatTime(place.time)} matches. {page.hints.join(" ")}
            </p>
          )}
        </div>
        {chosen && <EventCard event={chosen} />}
      </div>
    </div>
  );
}
