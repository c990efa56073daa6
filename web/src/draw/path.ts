// The critical path over the rows. In CSS pixels.
import type { TrackId } from "../api/types";
import { ROW_HEIGHT, type Screen } from "../logic/layout";
import { clamp } from "../logic/span";
import type { State } from "../viewer/state";
import { mix, toCss } from "./color";

/** The line runs along a row's lower margin, where it hides no state and no label. */
export const PATH_LINE = 3;
export const PATH_WASH = 0.2;
const LINE_TOP = ROW_HEIGHT - PATH_LINE;
/** Moves closer together than this would make a wall, so they are faint, as are those that leave the screen. */
const CROWDED = 5;

export function drawPath(context: CanvasRenderingContext2D, state: State, screen: Screen): void {
  const { why, axis, view, width, height, colors } = state;
  if (!why || axis !== "time") return;
  // The move to a row that is out of sight ends at the edge of the list.
  const rows = new Map<TrackId, { y: number; isInSight: boolean }>();
  for (const [track] of why.path.threads) {
    const top = screen.yOf(track) ?? height;
    const isPinned = screen.pinned.some((line) => line.track === track);
    const isInSight = isPinned || (top > screen.listTop - ROW_HEIGHT / 2 && top < height);
    rows.set(track, { y: isInSight ? top + LINE_TOP : clamp(top, screen.listTop - PATH_LINE, height), isInSight });
  }
  const { runs, hops } = why.path.shapes(view, width, (track) => rows.get(track)?.y ?? height);
  const [ink, ground] = [toCss(colors.path), toCss(colors.ground)];
  const bands = [...runs].flatMap(([track, ranges]) => {
    const row = rows.get(track);
    return row?.isInSight ? { y: row.y, ranges } : [];
  });

  context.save();
  // This tints the ground and spares the states' colours.
  context.globalCompositeOperation = state.isDark ? "lighten" : "darken";
  context.fillStyle = toCss(mix(colors.ground, colors.path, PATH_WASH));
  for (const { y, ranges } of bands) {
    for (const [left, right] of ranges) context.fillRect(left, y - LINE_TOP, right - left, LINE_TOP);
  }
  context.globalCompositeOperation = "source-over";
  hops.forEach(({ x, top, bottom }, i) => {
    const [before, after] = [x - (hops[i - 1]?.x ?? -Infinity), (hops[i + 1]?.x ?? Infinity) - x];
    const isFaint = Math.max(before, after) < CROWDED || bottom >= height;
    const isAlone = !isFaint && Math.min(before, after) >= CROWDED;
    context.globalAlpha = isFaint ? 0.35 : 1;
    context.fillStyle = ground;
    if (isAlone) context.fillRect(x - 2, top, 4, bottom - top);
    context.fillStyle = ink;
    context.fillRect(isAlone ? x - 1 : x, top, isAlone ? 2 : 1, bottom - top + PATH_LINE);
  });
  context.globalAlpha = 1;
  context.fillStyle = ink;
  for (const { y, ranges } of bands) {
    for (const [left, right] of ranges) context.fillRect(left, y, right - left, PATH_LINE);
  }
  context.restore();
}
