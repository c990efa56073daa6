// The names beside the rows. Only those in sight are in the document.
import type { TrackId } from "../api/types";
import { formatCount } from "../logic/format";
import { isFolded, type PlacedLine } from "../logic/layout";
import type { Section } from "../logic/sections";
import { toggleSection, togglePin, toggleSpans } from "../viewer/navigation";
import { SCREEN_KEYS } from "../viewer/viewer";
import { ChartLabel } from "./ChartLabel";
import { useViewer } from "./hooks";
import { Icon, IconButton } from "./Icon";

function Heading({ section, top }: { section: Section; top: number }) {
  const viewer = useViewer();
  const { toggled, showsEmpty } = viewer.state;
  const folded = isFolded(section, toggled);
  return (
    <button
      type="button"
      class="line heading"
      style={{ top }}
      aria-expanded={!folded}
      title={section.title}
      onClick={() => toggleSection(viewer, section.id)}
    >
      <Icon name={folded ? "right" : "down"} />
      <span class="name">{section.title}</span>
      <small>{(showsEmpty ? section.tracks : section.activeTracks).length.toLocaleString("en-US")}</small>
    </button>
  );
}

function SpansToggle({ thread }: { thread: TrackId }) {
  const viewer = useViewer();
  const depths = viewer.spans.get(thread)?.length;
  if (!depths) return null;
  const isOpen = !viewer.state.folded.has(thread);
  return (
    <button
      type="button"
      class="fold"
      aria-expanded={isOpen}
      aria-label={`Spans of ${viewer.timeline.tracks[thread]?.label ?? ""}`}
      title={`${isOpen ? "Fold" : "Unfold"} ${formatCount(depths, "row")} of spans`}
      onClick={() => toggleSpans(viewer, thread)}
    >
      {!isOpen && ` ${depths}`}
      <Icon name={isOpen ? "down" : "right"} />
    </button>
  );
}

function RowLabel({ id, section, top }: { id: TrackId; section: Section | null; top: number }) {
  const viewer = useViewer();
  const track = viewer.timeline.tracks[id];
  if (!track) return null;
  const isPinned = viewer.state.pins.includes(id);
  const suffix = track.kind === "thread" && track.label.endsWith(`/${track.number}`) ? `/${track.number}` : "";
  const thread = viewer.timeline.tracks[track.parent ?? -1];
  // A pinned row of spans is away from its thread, and so names it.
  const [name, note] = !thread
    ? [track.label.slice(0, track.label.length - suffix.length), suffix]
    : section
      ? [`depth ${track.number}`, ""]
      : [thread.label, ` depth ${track.number}`];
  const classes = [
    section && (thread ? "nested" : !section.hasHeading && "lone"),
    !section && viewer.state.why?.path.gathered.includes(id) && "gathered",
    id === viewer.state.row && "chosen",
    isPinned && "pinned",
    !track.active && !viewer.spans.has(id) && "empty",
  ];
  return (
    <div
      class={["line row", ...classes.filter(Boolean)].join(" ")}
      style={{ top }}
      title={track.label}
      onClick={() => viewer.set({ row: id })}
    >
      <span class="name">{name}</span>
      <span class="id">{note}</span>
      {section && <SpansToggle thread={id} />}
      <IconButton
        icon="pin"
        label={`${isPinned ? "Unpin" : "Pin"} ${track.label}`}
        onClick={() => togglePin(viewer, id)}
      />
    </div>
  );
}

function lineLabel({ section, track, chart, y }: PlacedLine, offset: number, keys?: readonly number[]) {
  // Ids change from frame to frame, and a click is lost if its element is replaced meanwhile.
  const keyOf = (id = -1) => keys?.[id] ?? id;
  if (chart) return <ChartLabel key={`chart ${chart.thread} ${chart.part}`} line={chart} top={y - offset} />;
  if (track !== null) return <RowLabel key={keyOf(track)} id={track} section={section} top={y - offset} />;
  return section && <Heading key={`section ${keyOf(section.tracks[0])}`} section={section} top={y - offset} />;
}

export function RowLabels() {
  const { screen, state } = useViewer(...SCREEN_KEYS, "row");
  const { pinned, listed, listTop } = screen;
  const keys = state.frame.live?.keys;
  return (
    <div class="labels">
      <div class="pinned-lines" style={{ height: listTop }}>
        {pinned.map((line) => lineLabel(line, 0, keys))}
      </div>
      <div class="listed-lines">{listed.map((line) => lineLabel(line, listTop, keys))}</div>
    </div>
  );
}
