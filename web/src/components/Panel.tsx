// The bottom panel and its bar.
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../logic/format";
import { TABS, type Tab } from "../logic/hash";
import { clamp } from "../logic/span";
import { drag } from "../viewer/gestures";
import type { Viewer } from "../viewer/viewer";
import { CallDetails } from "./CallDetails";
import { EventTable } from "./EventTable";
import { FlameGraph } from "./FlameGraph";
import { useViewer } from "./hooks";
import { IconButton } from "./Icon";
import { Notes } from "./Notes";
import { RangeTable } from "./RangeTable";
import { Reference } from "./Reference";
import { Reports } from "./Reports";
import { SelectionDetails } from "./SelectionDetails";
import { WhyDetails } from "./WhyDetails";

const CONTENTS = {
  call: CallDetails,
  selection: SelectionDetails,
  range: RangeTable,
  why: WhyDetails,
  reports: Reports,
  flame: FlameGraph,
  events: EventTable,
  reference: Reference,
  notes: Notes,
};
const TITLES: Record<Tab, string> = {
  call: "Call",
  selection: "Interval",
  range: "Range",
  why: "Why",
  reports: "Reports",
  flame: "Flame graph",
  events: "Events",
  reference: "Reference",
  notes: "Notes",
};
const LOWEST = 80;

/** Most are about events, which have no place along a count of instructions. */
function tabsOf({ timeline, state }: Viewer): Tab[] {
  const hasEvents = state.axis === "time" && (timeline.events > 0 || !timeline.calls);
  const isOffered: Record<Tab, boolean> = {
    call: timeline.calls !== null,
    selection: hasEvents,
    range: hasEvents,
    why: hasEvents,
    reports: hasEvents,
    flame: hasEvents && timeline.has_stacks,
    events: hasEvents,
    reference: true,
    notes: true,
  };
  return TABS.filter((name) => isOffered[name]);
}

function EmptyRowsToggle() {
  const viewer = useViewer("showsEmpty");
  const count = useMemo(
    () => viewer.sections.reduce((sum, it) => sum + it.tracks.length - it.activeTracks.length, 0),
    [viewer.sections],
  );
  if (count === 0) return null;
  return (
    <label class="toggle" title="Threads that never ran, and resources that were never busy">
      <input
        type="checkbox"
        checked={viewer.state.showsEmpty}
        onChange={(event) => viewer.set({ showsEmpty: event.currentTarget.checked })}
      />
      Show {formatCount(count, "empty row")}
    </label>
  );
}

/** A moving frame has nothing for the tabs. */
function Pending() {
  const { live } = useViewer("live").state;
  return <p class="placeholder">{live?.failure ?? "Preparing all that was kept…"}</p>;
}

export function Panel() {
  const viewer = useViewer("tab", "axis");
  const tabs = tabsOf(viewer);
  const tab = tabs.find((name) => name === viewer.state.tab) ?? null;
  const { missing, notices, losses } = viewer.timeline;
  const [dragged, setHeight] = useState<number | null>(null);
  const height =
    dragged ??
    Math.round(
      tab === "flame" || tab === "reports" || tab === "reference"
        ? innerHeight * 0.45
        : tab === "call"
          ? innerHeight * 0.34
          : Math.min(260, innerHeight * 0.25),
    );
  const Content = tab && CONTENTS[tab];
  const notes = missing.length + notices.length + Math.min(1, losses.length);
  const resize = (press: PointerEvent) =>
    drag(press, (from, to) => setHeight(clamp(height + from.y - to.y, LOWEST, innerHeight * 0.7)));
  return (
    <section class="panel">
      {tab && <div class="resizer" onPointerDown={resize} />}
      <div class="bar">
        <div role="tablist">
          {tabs.map((name) => (
            <button
              key={name}
              type="button"
              role="tab"
              aria-selected={name === tab}
              onClick={() => viewer.set({ tab: name === tab ? null : name })}
            >
              {TITLES[name]}
              {name === "notes" && notes > 0 && (
                <span class={notices.length + losses.length > 0 ? "badge warning" : "badge"}>{notes}</span>
              )}
            </button>
          ))}
        </div>
        {viewer.state.axis === "time" && <EmptyRowsToggle />}
        <IconButton
          icon={tab ? "down" : "up"}
          label={tab ? "Close the panel" : "Open the panel"}
          onClick={() => viewer.set({ tab: tab ? null : tabs.includes("events") ? "events" : "call" })}
        />
      </div>
      {Content && (
        <div class="content" role="tabpanel" style={{ height }}>
          {viewer.isMoving ? <Pending /> : <Content />}
        </div>
      )}
    </section>
  );
}
