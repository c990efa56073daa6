import { fitCall, stepCall, switchAxis } from "./calls";
import { fitSelection, moveRow, panBy, showWhole, togglePin, zoomBy } from "./navigation";
import { stopSearching } from "./occurrences";
import { clearSelection, step } from "./selection";
import type { Viewer } from "./viewer";
import { clearWhy, explainLatest } from "./why";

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

function sideways(viewer: Viewer, direction: "previous" | "next"): void {
  viewer.whenStill(() => void (viewer.state.call ? stepCall(viewer, direction) : step(viewer, direction)));
}

function upOrDown(viewer: Viewer, direction: 1 | -1): void {
  if (viewer.state.call) void stepCall(viewer, direction < 0 ? "caller" : "callee");
  else moveRow(viewer, direction);
}

const COMMANDS: Record<string, ((viewer: Viewer) => void) | undefined> = {
  "[": (viewer) => sideways(viewer, "previous"),
  "]": (viewer) => sideways(viewer, "next"),
  arrowleft: (viewer) => sideways(viewer, "previous"),
  arrowright: (viewer) => sideways(viewer, "next"),
  arrowup: (viewer) => upOrDown(viewer, -1),
  arrowdown: (viewer) => upOrDown(viewer, 1),
  f: (viewer) => (viewer.state.call ? fitCall(viewer) : fitSelection(viewer)),
  i: (viewer) => void switchAxis(viewer),
  "0": showWhole,
  p: (viewer) => {
    const track = viewer.state.row ?? viewer.state.hover?.track;
    if (track === undefined) viewer.say("Click a row first, then pin it.");
    else togglePin(viewer, track);
  },
  e: (viewer) => {
    if (viewer.state.axis === "time") viewer.set({ tab: viewer.state.tab === "events" ? null : "events" });
    else viewer.say("Events have a place only on the time axis.");
  },
  y: (viewer) => viewer.whenStill(() => explainLatest(viewer)),
  l: ({ follower }) => (follower?.isFollowing ? follower.hold() : follower?.follow()),
  "/": () => document.getElementById("search")?.focus(),
  "?": (viewer) => viewer.set({ showsHelp: true }),
  escape: (viewer) => {
    stopSearching();
    clearWhy(viewer);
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
