// The open trace and the state of the page, which components watch.
import type { Axis } from "../api/calls";
import { messageOf, type Client } from "../api/client";
import type { Timeline } from "../api/types";
import type { Follower } from "../live/follower";
import type { Charts } from "../logic/charts";
import { boundsOn, fromHash, type Limits, type Tab } from "../logic/hash";
import { laneLoader, type LaneCache, type LaneNeed } from "../logic/lanes";
import { Layout, Screen } from "../logic/layout";
import type { SpanRows } from "../logic/nesting";
import type { RowCache } from "../logic/rowCache";
import { rowLoader, type Need } from "../logic/rowLoader";
import type { Section } from "../logic/sections";
import { confine, shift, type Span } from "../logic/span";
import type { Succession } from "../logic/succession";
import type { Frame } from "./frame";
import type { State } from "./state";
import { applyTheme } from "./theme";

const TOAST_MILLISECONDS = 4000;
export const ROWS_AHEAD = 12;
const LANES_AHEAD = 4;
/** How far back a view may go before the held frame tells where the events begin: a day. */
const UNKNOWN_PAST = 86_400e9;

const LAYOUT_KEYS = ["frame", "toggled", "folded", "showsEmpty", "axis", "levels"] as const;
/** What `Viewer.screen` depends on. */
export const SCREEN_KEYS = [...LAYOUT_KEYS, "pins", "why", "scroll", "height"] as const;

function firstTab({ calls, tracks, has_stacks: hasStacks }: Timeline): Tab | null {
  // The notes name the files that are needed.
  if (calls) return calls.legend.some((term) => term.id === "no_code") ? "notes" : null;
  // Samples alone give no rows, and their stacks are all there is to see.
  return hasStacks && !tracks.some((track) => track.active) ? "flame" : null;
}

export function layoutOf({ frame, toggled, folded, showsEmpty, axis, levels }: State): Layout {
  const calls = { charts: frame.charts, axis, levels };
  return new Layout(frame.sections, toggled, showsEmpty, calls, { rows: frame.spans, folded });
}

export function screenOf({ axis, pins, why, scroll, height }: State, layout: Layout): Screen {
  const above = why ? [...new Set([...why.path.gathered, ...pins])] : pins;
  return new Screen(layout, axis === "time" ? above : [], scroll, height);
}

export class Viewer {
  state: State;
  layout: Layout;
  screen: Screen;
  /** Of a live source. */
  follower: Follower | null = null;
  private readonly watchers = new Set<{ keys: readonly (keyof State)[]; notify: () => void }>();
  private loaders: { rows: (need: Need) => boolean; lanes: (need: LaneNeed) => boolean };
  private toastTimer = 0;
  private selections = 0;

  constructor(frame: Frame) {
    const asked = fromHash(location.hash, frame.limits);
    // The times and the rows of a URL mean nothing in a moving frame.
    const bookmark = frame.isMoving ? { ...fromHash("", frame.limits), theme: asked.theme } : asked;
    this.state = {
      ...bookmark,
      frame,
      live: null,
      tab: frame.isMoving ? null : (bookmark.tab ?? firstTab(frame.timeline)),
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
    this.layout = layoutOf(this.state);
    this.screen = screenOf(this.state, this.layout);
    this.loaders = this.newLoaders();
  }

  get client(): Client {
    return this.state.frame.client;
  }

  get timeline(): Timeline {
    return this.state.frame.timeline;
  }

  get sections(): Section[] {
    return this.state.frame.sections;
  }

  get limits(): Limits {
    return this.state.frame.limits;
  }

  get cache(): RowCache {
    return this.state.frame.cache;
  }

  get lanes(): LaneCache {
    return this.state.frame.lanes;
  }

  get charts(): Charts {
    return this.state.frame.charts;
  }

  get spans(): SpanRows {
    return this.state.frame.spans;
  }

  get isMoving(): boolean {
    return this.state.frame.isMoving;
  }

  /** The whole trace, along the current axis. */
  get bounds(): Span {
    return this.boundsOn(this.state.axis);
  }

  boundsOn(axis: Axis): Span {
    return boundsOn(axis, this.limits);
  }

  /** Where the view may go. A move back from a moving frame ends in the held one, which has the past. */
  get reach(): Span {
    return this.isMoving ? { begin: -UNKNOWN_PAST, end: this.bounds.end } : this.bounds;
  }

  /** Where the axis counts from. Counted from the latest event, its labels stay still while the rows slide. */
  get zero(): number {
    return this.isMoving ? this.bounds.end : 0;
  }

  /** The function that it returns gives `span` in the times of whichever frame is then on screen. */
  keep(span: Span): () => Span {
    const origin = BigInt(this.timeline.origin_ns);
    return () => shift(span, Number(origin - BigInt(this.timeline.origin_ns)));
  }

  /** For what a moving frame cannot answer. If `act` had to wait, it is told how times and ids have changed. */
  whenStill(act: (link?: Succession) => void): void {
    this.follower?.hold(this.isMoving ? act : undefined);
    if (!this.isMoving) act();
  }

  private newLoaders(): Viewer["loaders"] {
    const { frame } = this.state;
    const onSettled = (error: unknown) => {
      if (frame !== this.state.frame) return;
      // A moving frame is soon forgotten, and another is on its way.
      if (error && !frame.isMoving) this.report(error);
      if (!error || !frame.isMoving) this.set({ loads: this.state.loads + 1 });
    };
    return {
      rows: rowLoader(frame.client, frame.cache, frame.limits.bounds, onSettled),
      lanes: laneLoader(frame.client, frame.lanes, onSettled),
    };
  }

  set(patch: Partial<State>): void {
    const old = this.state;
    const state = (this.state = { ...old, ...patch });
    const changed = (keys: readonly (keyof State)[]) => keys.some((key) => old[key] !== state[key]);
    if (changed(["frame"])) this.loaders = this.newLoaders();
    if (changed(LAYOUT_KEYS)) this.layout = layoutOf(state);
    if (changed(SCREEN_KEYS)) this.screen = screenOf(state, this.layout);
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
    const { axis, width, height } = this.state;
    const view = this.isMoving ? confine(this.state.view, this.bounds) : this.state.view;
    const tracks = this.screen.tracksBetween(0, height);
    const hasRows = this.loaders.rows({ view, width, tracks, nearby: this.screen.tracksNearby(ROWS_AHEAD) });
    const lanes = this.screen.lanesNearby(LANES_AHEAD);
    return this.loaders.lanes({ axis, bounds: this.bounds, view, width, lanes }) && hasRows;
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

  async copy(text: string): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      this.say("Copied.");
    } catch {
      this.say("The browser does not let this page copy.");
    }
  }

  /** A dead server has a banner of its own. */
  report(error: unknown): void {
    if (this.state.isReachable) this.say(messageOf(error));
  }
}
