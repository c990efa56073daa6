// Pointing at intervals, selecting them and stepping between them.
import type { IntervalQuery } from "../api/client";
import type { Interval, TrackId } from "../api/types";
import { latestOnly } from "../logic/latest";
import { aim, type Aim } from "../logic/row";
import { contains, length, timeAt } from "../logic/span";
import { chartAimAt, selectSpan, spanQueryOf } from "./calls";
import { bringIntoView } from "./navigation";
import type { Selection } from "./state";
import type { Viewer } from "./viewer";

/** How far from the pointer a sliver is still meant, in CSS pixels. */
const REACH = 2;
const SETTLE_MILLISECONDS = 200;

export const NO_CALL = { call: null, pickedCall: null };

function aimAt(viewer: Viewer, x: number, y: number): (Aim & { track: TrackId }) | null {
  const { view, width } = viewer.state;
  const track = viewer.screen.lineAt(y)?.track ?? null;
  if (track === null) return null;
  const time = timeAt(view, width, x);
  const row = viewer.cache.pieces(track, view).find((piece) => contains(piece, time))?.row;
  return { track, ...aim(row, time, (REACH * length(view)) / width, viewer.timeline.states) };
}

function queryOf({ track, time, slack }: Aim & { track: TrackId }): IntervalQuery {
  return { track, time, slack: slack || undefined };
}

export function followPointer(viewer: Viewer): void {
  const update = latestOnly(async () => {
    const { pointer, axis, frame } = viewer.state;
    const target = pointer && aimAt(viewer, pointer.x, pointer.y);
    const interval = target && (await viewer.client.interval(queryOf(target)).catch(() => null));
    const aim = pointer && chartAimAt(viewer, pointer.x, pointer.y);
    const span = aim?.bar.count === 1 ? await viewer.client.span(spanQueryOf(aim, axis)).catch(() => null) : null;
    if (frame !== viewer.state.frame) return;
    viewer.set({
      hover: target && { track: target.track, interval, mix: target.mix },
      chartHover: aim && { ...aim, span },
    });
  });
  let timer = 0;
  viewer.watch(["pointer"], () => update(undefined));
  // While the rows move under a still pointer, nobody reads the tooltip.
  viewer.watch(["view", "scroll"], () => {
    // Rows that follow the present never rest.
    if (viewer.follower?.isFollowing) {
      update(undefined);
      return;
    }
    viewer.set({ hover: null, chartHover: null });
    clearTimeout(timer);
    timer = window.setTimeout(() => update(undefined), SETTLE_MILLISECONDS);
  });
}

/** The wake-up that began this interval, that let it run, or that ended its sleep. */
async function wakeUpOf({ client, timeline }: Viewer, interval: Interval): Promise<Selection["wakeUp"]> {
  const { track, index, begin, end, waker } = interval;
  if (waker) return { from: waker, to: { track, time: begin } };
  if (timeline.tracks[track]?.kind !== "thread") return null;
  // Running is drawn taller than waiting for a CPU, and sleep lower.
  const heightOf = ({ state }: Interval) => timeline.states[state]?.height ?? 0;
  const [previous, next] = await Promise.all([
    index > 0 ? client.interval({ track, index, step: "previous" }) : null,
    client.interval({ track, index, step: "next" }),
  ]);
  if (previous?.waker && heightOf(interval) > heightOf(previous))
    return { from: previous.waker, to: { track, time: begin } };
  if (next?.waker && heightOf(interval) < heightOf(next)) return { from: next.waker, to: { track, time: end } };
  return null;
}

/** Reading events costs more than finding an interval, so a held key reads only those of the last. */
const loadDetails = latestOnly(
  async ({ viewer, query, interval }: { viewer: Viewer; query: IntervalQuery; interval: Interval }) => {
    const update = (patch: Partial<Selection>) => {
      const { selection } = viewer.state;
      if (selection?.interval === interval) viewer.set({ selection: { ...selection, ...patch } });
    };
    try {
      update({ wakeUp: await wakeUpOf(viewer, interval) });
      update({ interval: (await viewer.client.interval(query, true)) ?? interval, isLoading: false });
    } catch (error) {
      update({ isLoading: false });
      viewer.report(error);
    }
  },
);

/** Resolves to the interval as soon as it is selected; its events follow. */
export async function select(
  viewer: Viewer,
  query: IntervalQuery,
  isLatest = viewer.beginSelecting(),
): Promise<Interval | null> {
  const interval = await viewer.client.interval(query).catch((error: unknown) => {
    viewer.report(error);
    return null;
  });
  if (!interval || !isLatest()) return null;
  const { track, begin, end } = interval;
  const selection = { interval, wakeUp: null, isLoading: true };
  viewer.set({ selection, row: track, picked: { track, time: begin, isMark: begin === end }, ...NO_CALL });
  loadDetails({ viewer, query, interval });
  return interval;
}

function showSelection(viewer: Viewer): void {
  viewer.set({ range: null, cursor: null, place: null, tab: viewer.state.tab === "events" ? "events" : "selection" });
}

async function selectAim(viewer: Viewer, target: Aim & { track: TrackId }, isLatest: () => boolean): Promise<void> {
  if (await select(viewer, queryOf(target), isLatest)) showSelection(viewer);
  else if (isLatest()) viewer.set({ selection: null, picked: null, range: null, row: target.track, ...NO_CALL });
}

export async function selectAt(viewer: Viewer, x: number, y: number): Promise<void> {
  const inChart = chartAimAt(viewer, x, y);
  if (inChart && (await selectSpan(viewer, spanQueryOf(inChart, viewer.state.axis)))) {
    viewer.set({ range: null, cursor: null, tab: "call" });
  }
  const target = aimAt(viewer, x, y);
  if (inChart || !target) return;
  const isLatest = viewer.beginSelecting();
  viewer.whenStill((link) => {
    const track = link ? link.tracks.get(target.track) : target.track;
    const time = target.time + (link?.offset ?? 0);
    if (track !== undefined && isLatest()) void selectAim(viewer, { ...target, track, time }, isLatest);
  });
}

/** Nobody steps to the nothing between two spans. */
async function pastNoSpan(
  { client, timeline }: Viewer,
  query: IntervalQuery,
  step: "next" | "previous",
): Promise<IntervalQuery> {
  const found = await client.interval(query).catch(() => null);
  return found && timeline.states[found.state]?.id === "no-span"
    ? { track: found.track, index: found.index, step }
    : query;
}

/** Selects the current row's next or previous interval; at first, the one at the cursor or in the middle of the view. */
export async function step(viewer: Viewer, direction: "next" | "previous"): Promise<void> {
  const { row, selection, view, cursor } = viewer.state;
  const track = viewer.timeline.tracks[row ?? -1];
  if (row === null || !track) {
    viewer.say("Click a row first, then step through its states.");
    return;
  }
  const near = cursor ?? selection?.interval.begin ?? (view.begin + view.end) / 2;
  const query: IntervalQuery =
    selection?.interval.track === row
      ? { track: row, index: selection.interval.index, step: direction }
      : { track: row, time: Math.max(track.begin, Math.min(track.end - 1, Math.floor(near))) };
  const isLatest = viewer.beginSelecting();
  const target = track.kind === "span" ? await pastNoSpan(viewer, query, direction) : query;
  const interval = await select(viewer, target, isLatest);
  if (!interval) return;
  showSelection(viewer);
  bringIntoView(viewer, direction === "next" ? interval.begin : interval.end);
}

export function clearSelection(viewer: Viewer): void {
  viewer.beginSelecting();
  const { tab } = viewer.state;
  viewer.set({
    ...NO_CALL,
    selection: null,
    picked: null,
    range: null,
    cursor: null,
    row: null,
    tab: tab === "events" || tab === "reports" ? tab : null,
  });
}
