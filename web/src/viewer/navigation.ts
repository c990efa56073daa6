// Moving through time and through the rows.
import type { TrackId } from "../api/types";
import { isFolded } from "../logic/layout";
import { centreOn, clamp, confine, contains, frame, length, shift, zoom, type Span } from "../logic/span";
import type { Place } from "./state";
import type { Viewer } from "./viewer";

/** What takes less of the view than this is too small to read. */
const LEAST_SHARE = 0.1;

export function show(viewer: Viewer, view: Span): void {
  viewer.set({ view: confine(view, viewer.reach) });
}

export function showWhole(viewer: Viewer): void {
  viewer.whenStill(() => show(viewer, viewer.bounds));
}

export function panBy(viewer: Viewer, pixels: number): void {
  const { view, width } = viewer.state;
  show(viewer, shift(view, (pixels / width) * length(view)));
}

/** Around the point `x` pixels across the rows. */
export function zoomBy(viewer: Viewer, factor: number, x = viewer.state.width / 2): void {
  const { view, width } = viewer.state;
  viewer.set({ view: zoom(view, factor, clamp(x / width, 0, 1), viewer.reach) });
}

export function bringIntoView(viewer: Viewer, time: number): void {
  if (!contains(viewer.state.view, time)) show(viewer, centreOn(viewer.state.view, time));
}

/** Leaves the view alone if it already shows all of `span`, and large enough. */
export function bringSpanIntoView(viewer: Viewer, span: Span): void {
  const { view } = viewer.state;
  const isInView = contains(view, span.begin) && contains(view, span.end);
  if (!isInView || length(span) < LEAST_SHARE * length(view)) show(viewer, frame(span));
}

/** With nothing selected, shows the whole trace. */
export function fitSelection(viewer: Viewer): void {
  const { axis, range, selection, place, why } = viewer.state;
  const span = axis === "time" ? (place ?? range ?? selection?.interval ?? why?.answer) : range;
  if (span) show(viewer, frame(span));
  else showWhole(viewer);
}

export function toggleSection(viewer: Viewer, id: number): void {
  const toggled = new Set(viewer.state.toggled);
  if (!toggled.delete(id)) toggled.add(id);
  viewer.set({ toggled });
}

export function toggleSpans(viewer: Viewer, thread: TrackId): void {
  const folded = new Set(viewer.state.folded);
  if (!folded.delete(thread)) folded.add(thread);
  viewer.set({ folded });
}

export function togglePin(viewer: Viewer, track: TrackId): void {
  const { pins } = viewer.state;
  viewer.set({ pins: pins.includes(track) ? pins.filter((pin) => pin !== track) : [...pins, track] });
}

/** Makes a row the current one and brings it in sight, though it be folded away or hidden as empty. */
export function reveal(viewer: Viewer, track: TrackId): void {
  if (!viewer.screen.pinned.some((line) => line.track === track)) {
    if (viewer.layout.indexOf(track) === undefined) viewer.set({ showsEmpty: true });
    const section = viewer.layout.lines[viewer.layout.indexOf(track) ?? -1]?.section;
    if (section && isFolded(section, viewer.state.toggled)) toggleSection(viewer, section.id);
    const thread = viewer.timeline.tracks[track]?.parent ?? -1;
    if (viewer.state.folded.has(thread)) toggleSpans(viewer, thread);
  }
  viewer.set({ row: track, scroll: viewer.screen.scrollTo(track) });
}

/** Brings a row and its times in sight, and marks them. */
export function goToPlace(viewer: Viewer, place: Place): void {
  if (place.track !== null) reveal(viewer, place.track);
  bringSpanIntoView(viewer, place);
  viewer.set({ place });
}

export function moveRow(viewer: Viewer, direction: 1 | -1): void {
  const { row, height } = viewer.state;
  const next = row === null ? viewer.screen.tracksBetween(0, height)[0] : viewer.layout.neighbour(row, direction);
  if (typeof next === "number") reveal(viewer, next);
}
