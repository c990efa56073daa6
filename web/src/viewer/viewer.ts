// The open trace and the state of the page, which components watch.
import type { Axis } from "../api/calls";
import { messageOf, type Client } from "../api/client";
import type { Timeline } from "../api/types";
import { Charts, extents } from "../logic/charts";
import { boundsOn, fromHash, type Limits, type Tab } from "../logic/hash";
import { LaneCache, laneLoader, type LaneNeed } from "../logic/lanes";
import { Layout, Screen } from "../logic/layout";
import { spanRows, type SpanRows } from "../logic/nesting";
import { RowCache } from "../logic/rowCache";
import { rowLoader, type Need } from "../logic/rowLoader";
import type { Section } from "../logic/sections";
import type { Span } from "../logic/span";
import type { State } from "./state";
import { applyTheme } from "./theme";

const TOAST_MILLISECONDS = 4000;
const ROWS_AHEAD = 12;
const LANES_AHEAD = 4;

const LAYOUT_KEYS = ["toggled", "folded", "showsEmpty", "axis", "levels"] as const;
/** What `Viewer.screen` depends on. */
export const SCREEN_KEYS = [...LAYOUT_KEYS, "pins", "why", "scroll", "height"] as const;

function firstTab({ calls, tracks, has_stacks: hasStacks }: Timeline): Tab | null {
  // The notes name the files that are needed.
  if (calls) return calls.legend.some((term) => term.id === "no_code") ? "notes" : null;
  // Samples alone give no rows, and their stacks are all there is to see.
  return hasStacks && !tracks.some((track) => track.active) ? "flame" : null;
}

export class Viewer {
  readonly limits: Limits;
  readonly cache = new RowCache();
  readonly charts: Charts;
  readonly spans: SpanRows;
  readonly lanes = new LaneCache();
  state: State;
  layout: Layout;
  screen: Screen;
  private readonly watchers = new Set<{ keys: readonly (keyof State)[]; notify: () => void }>();
  private readonly need: (need: Need) => boolean;
  private readonly needLanes: (need: LaneNeed) => boolean;
  private toastTimer = 0;
  private selections = 0;

  constructor(
    readonly client: Client,
    readonly timeline: Timeline,
    readonly sections: Section[],
  ) {
    this.charts = new Charts(timeline.calls);
    this.spans = spanRows(timeline);
    const { tracks, groups } = timeline;
    this.limits = {
      ...extents(timeline),
      tracks: tracks.length,
      groups: groups.length,
      threads: this.charts.threads.length,
    };
    const bookmark = fromHash(location.hash, this.limits);
    this.state = {
      ...bookmark,
      tab: bookmark.tab ?? firstTab(timeline),
      ...applyTheme(bookmark.theme),
      width: 0,
      height: 0,
      ratio: devicePixelRatio,
      row: null,
      selection: null,
      why: null,
      whyError: null,
      place: null,
      call: null,
      listsCallees: false,
      pointer: null,
      hover: null,
      chartHover: null,
      highlight: null,
      showsHelp: false,
      entry: null,
      loads: 0,
      isReachable: true,
      toast: null,
    };
    this.layout = this.newLayout();
    this.screen = this.newScreen();
    const onSettled = (error: unknown) => {
      if (error) this.report(error);
      this.set({ loads: this.state.loads + 1 });
    };
    this.need = rowLoader(client, this.cache, this.limits.bounds, onSettled);
    this.needLanes = laneLoader(client, this.lanes, onSettled);
    client.onContact = (isReachable) => this.set({ isReachable });
  }

  /** The whole trace, along the current axis. */
  get bounds(): Span {
    return this.boundsOn(this.state.axis);
  }

  boundsOn(axis: Axis): Span {
    return boundsOn(axis, this.limits);
  }

  private newLayout(): Layout {
    const { toggled, folded, showsEmpty, axis, levels } = this.state;
    const calls = { charts: this.charts, axis, levels };
    return new Layout(this.sections, toggled, showsEmpty, calls, { rows: this.spans, folded });
  }

  private newScreen(): Screen {
    const { axis, pins, why, scroll, height } = this.state;
    const above = why ? [...new Set([...why.path.gathered, ...pins])] : pins;
    return new Screen(this.layout, axis === "time" ? above : [], scroll, height);
  }

  set(patch: Partial<State>): void {
    const old = this.state;
    const state = (this.state = { ...old, ...patch });
    const changed = (keys: readonly (keyof State)[]) => keys.some((key) => old[key] !== state[key]);
    if (changed(LAYOUT_KEYS)) this.layout = this.newLayout();
    if (changed(SCREEN_KEYS)) this.screen = this.newScreen();
    for (const { keys, notify } of [...this.watchers]) if (changed(keys)) notify();
  }

  /** Calls `notify` whenever one of `keys` changes, until the returned function is called. */
  watch(keys: readonly (keyof State)[], notify: () => void): () => void {
    const watcher = { keys, notify };
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }

  /** Asks for the rows in sight, without waiting. Returns whether they are all there already. */
  loadRows(): boolean {
    const { axis, view, width, height } = this.state;
    const tracks = this.screen.tracksBetween(0, height);
    const hasRows = this.need({ view, width, tracks, nearby: this.screen.tracksNearby(ROWS_AHEAD) });
    const lanes = this.screen.lanesNearby(LANES_AHEAD);
    return this.needLanes({ axis, bounds: this.bounds, view, width, lanes }) && hasRows;
  }

  /** The function that it returns tells whether no other selection has begun since, so that a late answer is dropped. */
  beginSelecting(): () => boolean {
    const turn = ++this.selections;
    return () => turn === this.selections;
  }

  say(toast: string): void {
    this.set({ toast });
    clearTimeout(this.toastTimer);
    this.toastTimer = window.setTimeout(() => this.set({ toast: null }), TOAST_MILLISECONDS);
  }

  /** A dead server has a banner of its own. */
  report(error: unknown): void {
    if (this.state.isReachable) this.say(messageOf(error));
  }
}
