// What the page keeps when one frame takes the place of another.
import { isFolded, ROW_HEIGHT, type Layout, type Line } from "../logic/layout";
import { clamp, confine, length, shift } from "../logic/span";
import { forerunners, survivors, type Succession } from "../logic/succession";
import type { Frame } from "../viewer/frame";
import type { Hover, State } from "../viewer/state";
import { layoutOf, type Viewer } from "../viewer/viewer";
import type { Absent } from "./absent";

/** Keeps the topmost line that both frames have where it is. A list at its top stays there. */
function scrollIn(layout: Layout, { screen }: Viewer, find: (line: Line) => number | undefined): number {
  if (screen.scroll === 0) return 0;
  for (const line of screen.listed) {
    const index = find(line);
    if (index !== undefined && layout.lines[index]) return Math.max(0, index * ROW_HEIGHT - (line.y - screen.listTop));
  }
  return screen.scroll;
}

/** The tooltip stays until the next answer, or it would blink with each frame. */
function hoverIn({ timeline }: Frame, hover: Hover | null, { tracks }: Succession): Hover | null {
  const track = tracks.get(hover?.track ?? -1);
  if (!hover?.interval || track === undefined) return null;
  const { state, value } = hover.interval;
  const isTrack = ["track", "waker", "rival"].includes(timeline.states[state]?.detail ?? "");
  return { ...hover, track, interval: { ...hover.interval, value: isTrack ? (tracks.get(value) ?? -1) : value } };
}

/** The state that shows the same rows in `frame`: all of it if it moves, and else the same times. */
export function carry(viewer: Viewer, frame: Frame, link: Succession, absent?: Absent): State {
  const { state } = viewer;
  const { range, cursor } = state;
  const { bounds } = frame.limits;
  const before = forerunners(viewer.sections, frame.sections, link);
  // What starts folded depends on the number of rows, which changes.
  const toggled = frame.sections.filter(({ id, startsFolded }) => {
    const old = before.get(id);
    return old && isFolded(old, state.toggled) !== startsFolded;
  });
  const moved = (time: number) => clamp(time + link.offset, bounds.begin, bounds.end);
  const span = range && { begin: moved(range.begin), end: moved(range.end) };
  const carried: State = {
    ...state,
    frame,
    view: frame.isMoving ? bounds : confine(shift(state.view, link.offset), bounds),
    range: span && length(span) > 0 ? { ...span, tracks: survivors(link, range.tracks) } : null,
    cursor: cursor === null ? null : moved(cursor),
    row: link.tracks.get(state.row ?? -1) ?? null,
    pins: survivors(link, state.pins),
    folded: new Set(survivors(link, state.folded)),
    toggled: new Set(toggled.map(({ id }) => id)),
    hover: frame.isMoving && viewer.isMoving ? hoverIn(frame, state.hover, link) : null,
  };
  const next = absent?.exchange(state, carried, link) ?? carried;
  const layout = layoutOf(next);
  const find = ({ track, section }: Line) =>
    track === null
      ? layout.lines.findIndex((line) => line.section && before.get(line.section.id) === section)
      : layout.indexOf(link.tracks.get(track) ?? -1);
  return { ...next, scroll: scrollIn(layout, viewer, find) };
}
