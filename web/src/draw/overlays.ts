// What is drawn over the rows: the range, the cursor, the selection and its arrow, and a link's place. In CSS pixels.
import type { TrackId } from "../api/types";
import { holdsLane, ROW_HEIGHT, type Screen } from "../logic/layout";
import { clamp, contains, xOf, type Span } from "../logic/span";
import type { State } from "../viewer/state";
import { toCss } from "./color";

type Context = CanvasRenderingContext2D;

/** Keeps far-off coordinates within what a canvas draws exactly. */
function xIn({ view, width }: State, time: number, beyond = 10): number {
  return clamp(xOf(view, width, time), -beyond, width + beyond);
}

export function drawRange(
  context: Context,
  state: State,
  bands: [top: number, height: number][],
  height: number,
): void {
  if (!state.range) return;
  const [left, right] = [Math.round(xIn(state, state.range.begin)), Math.round(xIn(state, state.range.end))];
  context.fillStyle = toCss(state.colors.accent);
  context.fillRect(left, 0, 1, height);
  context.fillRect(right - 1, 0, 1, height);
  context.globalAlpha = 0.16;
  for (const [top, size] of bands) context.fillRect(left, top, right - left, size);
  context.globalAlpha = 1;
}

export function drawCursor(context: Context, state: State, height: number): void {
  if (state.cursor === null) return;
  context.fillStyle = toCss(state.colors.text);
  context.fillRect(
    Math.min(Math.round(xIn(state, state.cursor)), state.cursor <= state.view.end ? state.width - 1 : Infinity),
    0,
    1,
    height,
  );
}

/** Strokes the path with a rim of the ground's colour, so that it shows on any state. */
function strokeWithHalo(context: Context, { colors }: State): void {
  context.lineJoin = "round";
  for (const [color, width] of [
    [colors.ground, 4],
    [colors.text, 1.6],
  ] as const) {
    context.strokeStyle = toCss(color);
    context.lineWidth = width;
    context.stroke();
  }
}

function outline(context: Context, state: State, screen: Screen, track: TrackId, { begin, end }: Span): void {
  const [left, right] = [xIn(state, begin), xIn(state, end)];
  context.beginPath();
  for (const line of [...screen.pinned, ...screen.listed]) {
    const isCovered = line.section !== null && line.y < screen.listTop - ROW_HEIGHT / 2;
    if (line.track === track && !isCovered) context.rect(left - 1, line.y + 1, right - left + 2, ROW_HEIGHT - 2);
  }
  strokeWithHalo(context, state);
}

export function drawSelection(context: Context, state: State, screen: Screen): void {
  const interval = state.selection?.interval;
  if (interval) outline(context, state, screen, interval.track, interval);
}

/** Dashes carry its times across the other rows, where its cause may be. */
export function drawPlace(context: Context, state: State, screen: Screen): void {
  const { place, axis, colors } = state;
  if (!place || axis !== "time") return;
  context.fillStyle = toCss(colors.text);
  for (const x of [Math.round(xIn(state, place.begin)) - 1, Math.round(xIn(state, place.end))]) {
    for (let y = 0; y < screen.height; y += 6) context.fillRect(x, y, 1, 3);
  }
  if (place.track !== null) outline(context, state, screen, place.track, place);
}

export function drawCall(context: Context, state: State, screen: Screen): void {
  const { call, axis } = state;
  const line = call && screen.listed.find((line) => holdsLane(line, call));
  const place = call?.[axis];
  if (!line || !place || line.y < screen.listTop - ROW_HEIGHT / 2) return;
  const [left, right] = [xIn(state, place.begin), xIn(state, place.end)];
  context.beginPath();
  context.rect(left - 1, line.y + 1, right - left + 2, ROW_HEIGHT - 1);
  strokeWithHalo(context, state);
}

export function drawWakeUp(context: Context, state: State, screen: Screen): void {
  const wakeUp = state.selection?.wakeUp;
  if (!wakeUp) return;
  // The path makes the same move, and the arrow would cover it.
  const explained = state.why?.answer;
  if (explained?.track === wakeUp.to.track && contains(explained, wakeUp.to.time)) return;
  const [fromTop, toTop] = [screen.yOf(wakeUp.from.track), screen.yOf(wakeUp.to.track)];
  if (fromTop === undefined || toTop === undefined) return;
  const middle = (top: number) => Math.min(top, screen.height + ROW_HEIGHT) + ROW_HEIGHT / 2;
  const [fromX, fromY] = [xIn(state, wakeUp.from.time, 2000), middle(fromTop)];
  const direction = toTop >= fromTop ? 1 : -1;
  const [toX, toY] = [xIn(state, wakeUp.to.time, 2000), middle(toTop) - direction * 3];
  // A bow keeps the arrow apart from the edges of intervals, which are upright too.
  const bendX = toX - fromX < 30 ? toX + 22 : toX;
  const bendY = fromY + (toY - fromY) / 3 - (fromTop === toTop ? 24 : 0);
  const angle = Math.atan2(toY - bendY, toX - bendX);
  context.beginPath();
  context.moveTo(fromX, fromY);
  context.quadraticCurveTo(bendX, bendY, toX, toY);
  strokeWithHalo(context, state);
  context.beginPath();
  context.arc(fromX, fromY, 2.2, 0, 2 * Math.PI);
  context.moveTo(toX, toY);
  for (const side of [-0.42, 0.42]) context.lineTo(toX - 7 * Math.cos(angle + side), toY - 7 * Math.sin(angle + side));
  context.closePath();
  strokeWithHalo(context, state);
  context.fillStyle = toCss(state.colors.text);
  context.fill();
}
