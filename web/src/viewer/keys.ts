import { fitSelection, moveRow, panBy, show, togglePin, zoomBy } from "./navigation";
import { stopSearching } from "./occurrences";
import { clearSelection, step } from "./selection";
import type { Viewer } from "./viewer";

// For each second that a key is held.
const ZOOM_FACTOR = 12;
const PAN_WIDTHS = 1.1;
/** What a tap is worth, however short. */
const TAP_SECONDS = 0.06;

/** By place on the keyboard, so that they form the same cluster in any layout. */
const MOVES: Record<string, ((viewer: Viewer, seconds: number) => void) | undefined> = {
  KeyW: (viewer, seconds) => zoomBy(viewer, ZOOM_FACTOR ** -seconds, viewer.state.pointer?.x),
  KeyS: (viewer, seconds) => zoomBy(viewer, ZOOM_FACTOR ** seconds, viewer.state.pointer?.x),
  KeyA: (viewer, seconds) => panBy(viewer, -PAN_WIDTHS * viewer.state.width * seconds),
  KeyD: (viewer, seconds) => panBy(viewer, PAN_WIDTHS * viewer.state.width * seconds),
};

const COMMANDS: Record<string, ((viewer: Viewer) => void) | undefined> = {
  "[": (viewer) => void step(viewer, "previous"),
  "]": (viewer) => void step(viewer, "next"),
  arrowleft: (viewer) => void step(viewer, "previous"),
  arrowright: (viewer) => void step(viewer, "next"),
  arrowup: (viewer) => moveRow(viewer, -1),
  arrowdown: (viewer) => moveRow(viewer, 1),
  f: fitSelection,
  "0": (viewer) => show(viewer, viewer.bounds),
  p: (viewer) => {
    const track = viewer.state.row ?? viewer.state.hover?.track;
    if (track === undefined) viewer.say("Click a row first, then pin it.");
    else togglePin(viewer, track);
  },
  e: (viewer) => viewer.set({ tab: viewer.state.tab === "events" ? null : "events" }),
  "/": () => document.getElementById("search")?.focus(),
  "?": (viewer) => viewer.set({ showsHelp: true }),
  escape: (viewer) => {
    stopSearching();
    clearSelection(viewer);
  },
};

export function followKeys(viewer: Viewer): void {
  const held = new Set<string>();
  let lastFrame: number | null = null;
  const animate = (now: number) => {
    const seconds = Math.min(0.1, Math.max(0, now - (lastFrame ?? now)) / 1000);
    for (const code of held) MOVES[code]?.(viewer, seconds);
    lastFrame = held.size > 0 ? now : null;
    if (held.size > 0) requestAnimationFrame(animate);
  };

  addEventListener("keydown", (event) => {
    const { target } = event;
    if (target instanceof HTMLInputElement && target.type !== "checkbox") {
      if (event.key === "Escape") target.blur();
      return;
    }
    // Some layouts type brackets with AltGr or Option.
    const isChord = (event.ctrlKey || event.metaKey || event.altKey) && (event.metaKey || !"[]".includes(event.key));
    if (isChord || viewer.state.showsHelp) return;
    const [move, command] = [MOVES[event.code], COMMANDS[event.key.toLowerCase()]];
    if (move && !held.has(event.code)) {
      held.add(event.code);
      move(viewer, TAP_SECONDS);
      if (lastFrame === null) animate(performance.now());
    } else if (command && !move) {
      event.preventDefault();
      command(viewer);
    }
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}
