// The overview and the time axis above the rows.
import type { Depths } from "../api/calls";
import type { Overview } from "../api/types";
import { formatLength, ticks } from "../logic/format";
import { lossRanges } from "../logic/losses";
import { clamp, overlaps, timeAt, xOf, type Span } from "../logic/span";
import type { State } from "../viewer/state";
import type { Viewer } from "../viewer/viewer";
import { mix, toCss } from "./color";
import { drawCursor, drawRange } from "./overlays";
import { FONT } from "./palette";
import type { Raster } from "./raster";
import { paintOwnLoss } from "./rows";

export const OVERVIEW_HEIGHT = 32;
export const AXIS_HEIGHT = 26;
/** How pale the CPUs' use is behind the depth of the calls. */
const BEHIND = 0.7;

/** Shares from 0 to 1, one for each step from `begin` on. */
interface Series {
  begin: number;
  step: number;
  shares: number[];
}

/** What the overview shows: the CPUs' use, the depth of the calls, or both. */
export interface Outline {
  busy: Overview | null;
  depths: Depths | null;
}

/** The shares that fall in each of `width` columns. */
function columns({ begin, step, shares }: Series, bounds: Span, width: number): number[][] {
  const indexAt = (x: number) => Math.floor((timeAt(bounds, width, x) - begin) / step);
  return Array.from({ length: width }, (_, x) =>
    indexAt(x) < 0 ? [] : shares.slice(indexAt(x), Math.max(indexAt(x) + 1, indexAt(x + 1))),
  );
}

export function outlineTitle({ busy, depths }: Outline): string {
  return depths ? (busy ? "Stack depth over CPU use" : "Stack depth") : "CPU use";
}

export function drawOverview(
  context: CanvasRenderingContext2D,
  raster: Raster,
  viewer: Viewer,
  outline: Outline,
): void {
  const { bounds, state, timeline } = viewer;
  const { colors, width, view } = state;
  const { busy, depths } = outline;
  const [inside, outside] = [mix(colors.accent, colors.ground, 0.4), mix(colors.muted, colors.band, 0.6)];
  const [left, right] = [xOf(bounds, width, view.begin), xOf(bounds, width, view.end)];
  const [from, to] = [Math.floor(left * raster.ratio), Math.ceil(right * raster.ratio)];
  const topOf = (share: number) => raster.height - Math.ceil(share * (raster.height - 3 * raster.line));
  const fillColumn = (x: number, share: number, paleness: number) => {
    const color = from <= x && x < to ? inside : outside;
    raster.fill(x, x + 1, topOf(share), raster.height, mix(color, colors.ground, paleness));
  };
  raster.fill(0, raster.width, 0, raster.height, colors.band);
  raster.fill(from, to, 0, raster.height, colors.ground);
  if (busy) {
    columns({ begin: 0, step: busy.step, shares: busy.busy }, bounds, raster.width).forEach((all, x) => {
      const mean = all.reduce((sum, share) => sum + share / all.length / 255, 0);
      fillColumn(x, mean, depths ? BEHIND : 0);
    });
  }
  if (depths) {
    const most = (shares: number[]) =>
      columns({ begin: bounds.begin, step: depths.step, shares }, bounds, raster.width).map((all) =>
        Math.max(0, ...all),
      );
    const deepest = Math.max(1, ...depths.depths);
    most(depths.depths).forEach((depth, x) => fillColumn(x, depth / deepest, 0));
    most(depths.gaps).forEach((gap, x) => gap > 0 && paintOwnLoss(raster, [x, x + 1], 0, 6 * raster.line, colors.loss));
  }
  for (const range of lossRanges(state.axis === "time" ? timeline.losses : [], bounds, raster.width, 2 * raster.line)) {
    paintOwnLoss(raster, range, 0, 6 * raster.line, colors.loss);
  }
  raster.copyTo(context);

  context.font = `10px ${FONT}`;
  context.fillStyle = toCss(colors.muted);
  context.textAlign = "right";
  context.strokeStyle = toCss(colors.ground);
  context.lineWidth = 3;
  context.lineJoin = "round";
  context.strokeText(outlineTitle(outline), width - 8, 15);
  context.fillText(outlineTitle(outline), width - 8, 15);

  context.fillStyle = toCss(colors.accent);
  for (const edge of [clamp(Math.round(left), 0, width - 1), clamp(Math.round(right) - 1, 0, width - 1)]) {
    context.fillRect(edge, 0, 1, OVERVIEW_HEIGHT);
    context.beginPath();
    context.roundRect(edge - 2, OVERVIEW_HEIGHT / 2 - 7, 5, 14, 2);
    context.fill();
  }
}

export function drawAxis(context: CanvasRenderingContext2D, state: State, zero: number): void {
  const { view, width, colors, range } = state;
  context.fillStyle = toCss(colors.ground);
  context.fillRect(0, 0, width + 1, AXIS_HEIGHT);
  context.font = `11px ${FONT}`;
  context.textAlign = "left";
  const isRangeInView = range !== null && overlaps(range, view);
  const rangeText = isRangeInView ? formatLength(range, state.axis) : "";
  const half = context.measureText(rangeText).width / 2 + 7;
  const middle = isRangeInView ? (Math.max(range.begin, view.begin) + Math.min(range.end, view.end)) / 2 : 0;
  const badgeX = clamp(xOf(view, width, middle), half, width - half);
  for (const { time, label } of ticks(view, width, state.axis, zero)) {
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
