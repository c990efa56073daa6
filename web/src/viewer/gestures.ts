// The mouse, the trackpad and touch on the canvases.
import type { Tab } from "../logic/hash";
import { threadOf } from "../logic/nesting";
import { centreOn, clamp, length, shift, timeAt, xOf } from "../logic/span";
import { panBy, show, toggleSection, zoomBy } from "./navigation";
import { NO_CALL, selectAt } from "./selection";
import type { Viewer } from "./viewer";

// In CSS pixels.
const CLICK_SLOP = 4;
const HANDLE_REACH = 5;
const WHEEL_LINE = 20;

/** These follow the range, so selecting one leaves them open. */
const TABS_OF_A_RANGE: (Tab | null)[] = ["events", "flame", "reports"];

export interface Point {
  x: number;
  y: number;
}

export function pointIn(element: Element, event: MouseEvent): Point {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Follows a press until its release. It is a click until the pointer has left its place. */
export function drag(
  press: PointerEvent,
  move: (from: Point, to: Point) => void,
  release?: (wasClick: boolean, at: Point) => void,
): void {
  const element = press.currentTarget as HTMLElement;
  const from = pointIn(element, press);
  const listening = new AbortController();
  const { signal } = listening;
  let isClick = true;
  element.setPointerCapture(press.pointerId);
  const onMove = (event: PointerEvent) => {
    const to = { x: from.x + event.clientX - press.clientX, y: from.y + event.clientY - press.clientY };
    isClick &&= Math.hypot(to.x - from.x, to.y - from.y) < CLICK_SLOP;
    if (!isClick) move(from, to);
  };
  const onEnd = (event: PointerEvent) => {
    listening.abort();
    if (event.type === "pointerup") release?.(isClick, from);
  };
  element.addEventListener("pointermove", onMove, { signal });
  element.addEventListener("pointerup", onEnd, { signal });
  element.addEventListener("pointercancel", onEnd, { signal });
}

/** A press on the rows, or on the axis, where a range takes in all threads. */
export function pressTimeline(viewer: Viewer, press: PointerEvent, isOnRows: boolean): void {
  if (press.button > 1) return;
  const { width } = viewer.state;
  const firstView = viewer.keep(viewer.state.view);
  const lineAt = (y: number) => (isOnRows ? viewer.screen.lineAt(y) : undefined);
  // Folding a group is no reason to stop following.
  if (lineAt(pointIn(press.currentTarget as Element, press).y)?.track !== null) viewer.follower?.hold();
  let { frame, scroll } = viewer.state;
  let lastRise = 0;
  const click = ({ x, y }: Point) => {
    const line = lineAt(y);
    if (line?.section && line.track === null) toggleSection(viewer, line.section.id);
    else if (line) void selectAt(viewer, x, y);
    else if (!isOnRows) viewer.set({ cursor: Math.round(timeAt(firstView(), width, x)) });
  };
  const pan = (from: Point, to: Point) => {
    show(viewer, shift(firstView(), ((from.x - to.x) / width) * length(firstView())));
    // The held frame can come in the middle of a drag, with more rows above those in sight.
    if (frame !== viewer.state.frame) [frame, scroll] = [viewer.state.frame, viewer.state.scroll - lastRise];
    lastRise = from.y - to.y;
    if (isOnRows) viewer.set({ scroll: Math.max(0, scroll + lastRise) });
  };
  const selectRange = (from: Point, to: Point) => {
    const times = [timeAt(firstView(), width, from.x), timeAt(viewer.state.view, width, clamp(to.x, 0, width))].map(
      (time) => Math.max(time, viewer.reach.begin),
    );
    const begin = Math.floor(Math.min(...times));
    const touched = isOnRows ? viewer.screen.tracksBetween(Math.min(from.y, to.y), Math.max(from.y, to.y)) : [];
    const tracks = [...new Set(touched.flatMap((track) => threadOf(viewer.timeline, track) ?? []))];
    const range = { begin, end: Math.max(begin + 1, Math.round(Math.max(...times))), tracks };
    viewer.set({ range, selection: null, picked: null, cursor: null, place: null, row: null, ...NO_CALL });
  };
  const pans = press.shiftKey || press.button === 1 || press.pointerType === "touch";
  drag(press, pans ? pan : selectRange, (wasClick, at) => {
    if (wasClick) click(at);
    else if (!pans && viewer.state.axis === "time" && !TABS_OF_A_RANGE.includes(viewer.state.tab))
      viewer.set({ tab: "range" });
  });
}

/** What a press at `x` on the overview takes hold of. */
export function overviewGrip({ state, bounds }: Viewer, x: number): "begin" | "end" | "window" | "outside" {
  const [left, right] = [xOf(bounds, state.width, state.view.begin), xOf(bounds, state.width, state.view.end)];
  if (x < left - HANDLE_REACH || x > right + HANDLE_REACH) return "outside";
  if (right - left < 3 * HANDLE_REACH) return "window";
  if (x < left + HANDLE_REACH) return "begin";
  if (x > right - HANDLE_REACH) return "end";
  // A window as wide as the trace has nowhere to go.
  return length(state.view) < length(bounds) ? "window" : "outside";
}

export function pressOverview(viewer: Viewer, press: PointerEvent): void {
  if (press.button !== 0) return;
  viewer.follower?.hold();
  const { width } = viewer.state;
  const firstView = viewer.keep(viewer.state.view);
  const grip = overviewGrip(viewer, press.offsetX);
  // The scale under the pointer stays, though the held frame come meanwhile.
  const firstBounds = viewer.keep(viewer.bounds);
  const time = (x: number) => timeAt(firstBounds(), width, clamp(x, 0, width));
  const move = (from: Point, to: Point) => {
    const view = firstView();
    const fixed = grip === "begin" ? view.end : grip === "end" ? view.begin : time(from.x);
    if (grip === "window") show(viewer, shift(view, time(to.x) - fixed));
    else show(viewer, { begin: Math.min(fixed, time(to.x)), end: Math.max(fixed, time(to.x)) });
  };
  drag(press, move, (wasClick, at) => {
    if (wasClick) show(viewer, centreOn(firstView(), time(at.x)));
  });
}

/** A pinch arrives as a wheel with Ctrl. A plain wheel is left to scroll the rows. */
export function turnWheel(viewer: Viewer, event: WheelEvent, x: number): void {
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  if (event.ctrlKey || event.metaKey) zoomBy(viewer, Math.exp(clamp(down, -35, 35) / 100), x);
  else if (event.shiftKey || Math.abs(across) > Math.abs(down)) panBy(viewer, across || down);
  else return;
  event.preventDefault();
}
