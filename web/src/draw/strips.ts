// The overview and the time axis above the rows.
import type { Overview } from "../api/types";
import { formatDuration, ticks } from "../logic/format";
import { lossRanges } from "../logic/losses";
import { clamp, length, overlaps, xOf } from "../logic/span";
import type { State } from "../viewer/state";
import type { Viewer } from "../viewer/viewer";
import { mix, toCss } from "./color";
import { drawCursor, drawRange } from "./overlays";
import { FONT } from "./palette";
import type { Raster } from "./raster";
import { paintOwnLoss } from "./rows";

export const OVERVIEW_HEIGHT = 32;
export const AXIS_HEIGHT = 26;

export function drawOverview(
  context: CanvasRenderingContext2D,
  raster: Raster,
  viewer: Viewer,
  overview: Overview | null,
): void {
  const { bounds, state, timeline } = viewer;
  const { colors, width, view } = state;
  const bucketsPerPixel = overview ? length(bounds) / overview.step / raster.width : 0;
  const [inside, outside] = [mix(colors.accent, colors.ground, 0.4), mix(colors.muted, colors.band, 0.6)];
  const [left, right] = [xOf(bounds, width, view.begin), xOf(bounds, width, view.end)];
  const [from, to] = [Math.floor(left * raster.ratio), Math.ceil(right * raster.ratio)];
  raster.fill(0, raster.width, 0, raster.height, colors.band);
  raster.fill(from, to, 0, raster.height, colors.ground);
  for (let x = 0; overview && x < raster.width; x++) {
    const first = Math.floor(x * bucketsPerPixel);
    const end = Math.max(first + 1, Math.floor((x + 1) * bucketsPerPixel));
    let busy = 0;
    for (let i = first; i < end; i++) busy += (overview.busy[i] ?? 0) / (end - first) / 255;
    const top = raster.height - Math.ceil(busy * (raster.height - 3 * raster.line));
    raster.fill(x, x + 1, top, raster.height, from <= x && x < to ? inside : outside);
  }
  for (const range of lossRanges(timeline.losses, bounds, raster.width, 2 * raster.line)) {
    paintOwnLoss(raster, range, 0, 6 * raster.line, colors.loss);
  }
  raster.copyTo(context);

  context.font = `10px ${FONT}`;
  context.fillStyle = toCss(colors.muted);
  context.textAlign = "right";
  context.fillText("CPU use", width - 8, 15);

  context.fillStyle = toCss(colors.accent);
  for (const edge of [clamp(Math.round(left), 0, width - 1), clamp(Math.round(right) - 1, 0, width - 1)]) {
    context.fillRect(edge, 0, 1, OVERVIEW_HEIGHT);
    context.beginPath();
    context.roundRect(edge - 2, OVERVIEW_HEIGHT / 2 - 7, 5, 14, 2);
    context.fill();
  }
}

export function drawAxis(context: CanvasRenderingContext2D, state: State): void {
  const { view, width, colors, range } = state;
  context.fillStyle = toCss(colors.ground);
  context.fillRect(0, 0, width + 1, AXIS_HEIGHT);
  context.font = `11px ${FONT}`;
  context.textAlign = "left";
  const isRangeInView = range !== null && overlaps(range, view);
  const rangeText = isRangeInView ? formatDuration(length(range)) : "";
  const half = context.measureText(rangeText).width / 2 + 7;
  const middle = isRangeInView ? (Math.max(range.begin, view.begin) + Math.min(range.end, view.end)) / 2 : 0;
  const badgeX = clamp(xOf(view, width, middle), half, width - half);
  for (const { time, label } of ticks(view, width)) {
    const x = Math.round(xOf(view, width, time));
    const right = x + 5 + context.measureText(label).width;
    const isCovered = isRangeInView && right > badgeX - half && x < badgeX + half;
    context.fillStyle = toCss(colors.rule);
    context.fillRect(x, 7, 1, AXIS_HEIGHT);
    context.fillStyle = toCss(colors.muted);
    if (right < width && !isCovered) context.fillText(label, x + 5, 17);
  }
  drawRange(context, state, [[0, AXIS_HEIGHT]], AXIS_HEIGHT);
  drawCursor(context, state, AXIS_HEIGHT);
  if (!isRangeInView) return;
  context.fillStyle = toCss(colors.accent);
  context.beginPath();
  context.roundRect(badgeX - half, 4, 2 * half, 18, 9);
  context.fill();
  context.fillStyle = toCss(colors.ground);
  context.textAlign = "center";
  context.fillText(rangeText, badgeX, 17);
}
