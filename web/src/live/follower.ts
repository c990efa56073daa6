// Decides which frame of a live source is on screen.
import { messageOf, type Client } from "../api/client";
import { NO_FIGURES, type Figures } from "../api/live";
import { latestOnly } from "../logic/latest";
import type { Succession } from "../logic/succession";
import type { Frame } from "../viewer/frame";
import { stopSearching } from "../viewer/occurrences";
import { clearSelection } from "../viewer/selection";
import type { Live } from "../viewer/state";
import type { Viewer } from "../viewer/viewer";
import { clearWhy } from "../viewer/why";
import { Absent } from "./absent";
import { carry } from "./carry";
import { loadNext } from "./load";

const POLL_MILLISECONDS = { following: 40, still: 500, hidden: 2000 };
/** Figures that change more often cannot be read. */
const FIGURES_MILLISECONDS = 250;
/** A frame can be gone before it is loaded. That is worth a word only if it goes on. */
const FAILURES_PASSED_OVER = 2;

export class Follower {
  private readonly absent = new Absent();
  private live: Live;
  /** The latest, which the bar may not show yet. */
  private figures: Figures;
  private toldAt = 0;
  /** Counts the changes between following and holding, so that a frame that comes too late is dropped. */
  private turn = 0;
  private failures = 0;
  private isSwapping = false;
  private waiting: ((link: Succession) => void) | null = null;
  private wake: () => void = () => undefined;

  constructor(
    private readonly viewer: Viewer,
    private readonly client: Client,
    figures: Figures,
  ) {
    this.figures = figures;
    this.live = { mode: viewer.isMoving ? "following" : "held", figures, eventsAtHold: figures.events, failure: null };
    viewer.set({ live: this.live });
    viewer.watch(["view", "range", "cursor", "tab"], () => {
      if (!this.isSwapping && this.isFollowing) this.hold();
    });
    document.addEventListener("visibilitychange", () => this.wake());
    void this.run();
  }

  get isFollowing(): boolean {
    return this.live.mode === "following";
  }

  /** Stops the picture, and asks for all that has been kept. `then` replaces whatever was waiting for that. */
  hold(then?: (link: Succession) => void): void {
    this.waiting = then ?? this.waiting;
    if (this.live.mode === "preparing" || this.live.mode === "held") return;
    this.turn++;
    // Just after Follow, the last held frame is still on screen.
    if (!this.viewer.isMoving) {
      this.tell({ mode: "held" });
      return;
    }
    this.tell({ mode: "preparing", eventsAtHold: this.figures.events, failure: null });
    this.prepare(this.turn);
  }

  follow(): void {
    if (this.isFollowing) return;
    this.turn++;
    this.waiting = null;
    stopSearching();
    clearWhy(this.viewer);
    clearSelection(this.viewer);
    this.viewer.set({ tab: null });
    this.tell({ mode: "following", failure: null });
    this.wake();
  }

  save(): Promise<string> {
    return this.client.save();
  }

  private tell(patch: Partial<Live>): void {
    this.toldAt = performance.now();
    this.live = { ...this.live, figures: this.figures, ...patch };
    this.viewer.set({ live: this.live });
  }

  private swap(frame: Frame, link: Succession): void {
    this.isSwapping = true;
    this.viewer.set(carry(this.viewer, frame, link, this.absent));
    this.isSwapping = false;
  }

  /** One at a time: each reads the whole spool, and the server keeps only the last two. */
  private readonly prepare = latestOnly(async (turn: number) => {
    if (turn !== this.turn) return;
    try {
      const [frame, link] = await loadNext(this.viewer, this.client.at(await this.client.hold()), false);
      if (turn !== this.turn) return;
      const isCut = this.figures.was_full && Math.max(0, this.viewer.state.view.begin) + link.offset < 0;
      if (isCut) this.viewer.say("The oldest of these events are no longer kept. A larger --max-size keeps more.");
      this.swap(frame, link);
      this.tell({ mode: "held" });
      this.waiting?.(link);
    } catch (error) {
      if (turn !== this.turn) return;
      this.tell({ mode: "stopped", failure: messageOf(error) });
    }
    this.waiting = null;
  });

  private async poll(): Promise<void> {
    this.figures = { ...NO_FIGURES, ...(await this.client.status()).live };
    const { frame, ending } = this.figures;
    if (performance.now() - this.toldAt >= FIGURES_MILLISECONDS) this.tell({});
    if (!this.isFollowing || document.hidden || frame === null) return;
    if (frame !== this.viewer.client.frame) {
      const { turn } = this;
      const next = await loadNext(this.viewer, this.client.at(frame), true);
      if (turn !== this.turn) return;
      this.swap(...next);
    }
    if (ending !== null) this.hold();
  }

  /** Nothing is asked while a frame loads, so a slow page skips frames. */
  private async run(): Promise<void> {
    for (;;) {
      const began = performance.now();
      try {
        await this.poll();
        this.failures = 0;
      } catch (error) {
        if (++this.failures > FAILURES_PASSED_OVER) this.viewer.report(error);
      }
      const isBrisk = this.isFollowing && this.failures <= FAILURES_PASSED_OVER;
      const pause = POLL_MILLISECONDS[document.hidden ? "hidden" : isBrisk ? "following" : "still"];
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        setTimeout(resolve, began + pause - performance.now());
      });
    }
  }
}
