// One frame of the rows, from whatever data is at hand.
import type { Track } from "../api/types";
import { labelOf } from "../logic/describe";
import { ticks } from "../logic/format";
import { ROW_HEIGHT, type PlacedLine } from "../logic/layout";
import { isOwnLoss, lossRanges, type PixelRange } from "../logic/losses";
import { overlaps, xOf } from "../logic/span";
import type { Viewer } from "../viewer/viewer";
import { chartPainter } from "./chart";
import type { Pixel } from "./color";
import { drawLabels, type Label } from "./labels";
import { drawCall, drawCursor, drawPlace, drawRange, drawSelection, drawWakeUp } from "./overlays";
import { drawPath } from "./path";
import type { Raster } from "./raster";
import { paintRow } from "./row";
import { rowBrushes } from "./spans";

export function paintOwnLoss(
  raster: Raster,
  [left, right]: PixelRange,
  top: number,
  bottom: number,
  color: Pixel,
): void {
  raster.hatch(left, right, top, bottom, color, 0.75, 0.2);
}

/** Returns a function that hatches a row: strongly for its own losses, lightly for the others of its machine. */
function lossPainter({ timeline, state }: Viewer, raster: Raster) {
  const inView = timeline.losses.filter((loss) => overlaps(loss, state.view));
  const ranges = (losses: typeof inView) => lossRanges(losses, state.view, raster.width, 2 * raster.line);
  const byMachine = new Map<number, PixelRange[]>();
  const strength = state.highlight === "loss" ? 0.7 : 0.17;
  return (track: Track, top: number, bottom: number) => {
    const all = byMachine.get(track.machine) ?? ranges(inView.filter((loss) => loss.machine === track.machine));
    byMachine.set(track.machine, all);
    for (const [left, right] of all) raster.hatch(left, right, top, bottom, state.colors.loss, strength, 0);
    if (track.kind !== "cpu") return;
    const own = ranges(inView.filter((loss) => isOwnLoss(loss, track)));
    for (const range of own) paintOwnLoss(raster, range, top, bottom, state.colors.loss);
  };
}

export function drawRows(context: CanvasRenderingContext2D, raster: Raster, viewer: Viewer): void {
  const { timeline, state, screen, cache } = viewer;
  const { view, colors, width, height } = state;
  const { ratio } = raster;
  const { palette, tint } = rowBrushes(timeline, state);
  const gridLines = ticks(view, width, state.axis, viewer.zero).map((tick) =>
    Math.round(xOf(view, raster.width, tick.time)),
  );
  const paintLosses = lossPainter(viewer, raster);
  const paintChart = chartPainter(viewer, raster);

  const paintLine = ({ track: id, section, chart, y }: PlacedLine): Label[] => {
    const [top, bottom] = [Math.round(y * ratio), Math.round((y + ROW_HEIGHT) * ratio)];
    if (chart) {
      const ground = chart.part === "heading" ? colors.band : colors.ground;
      raster.fill(0, raster.width, top, bottom, ground);
      for (const x of gridLines) raster.fill(x, x + 1, top, bottom, colors.grid);
      return paintChart(chart, y, top, bottom, ground);
    }
    const track = timeline.tracks[id ?? -1];
    const ground = id === null ? colors.band : id === state.row ? colors.chosen : colors.ground;
    raster.fill(0, raster.width, top, bottom, ground);
    const isOfSpans = track?.kind === "span";
    if (section && (id === null || !section.hasHeading) && !isOfSpans)
      raster.fill(0, raster.width, top, top + 1, colors.grid);
    if (id === null || !track) return [];
    for (const x of gridLines) raster.fill(x, x + 1, top, bottom, colors.grid);
    const slots = paintRow(
      raster,
      palette,
      ground,
      cache.pieces(id, view),
      view,
      top,
      bottom,
      isOfSpans ? tint : undefined,
    );
    paintLosses(track, top, bottom);
    return slots.flatMap((slot) => {
      const [brush, text] = [tint(slot.state, slot.value), labelOf(timeline, slot.state, slot.value)];
      return brush && !brush.isFaded && text
        ? { text, brush, ground, left: slot.left / ratio, right: slot.right / ratio, top: y }
        : [];
    });
  };

  raster.clipTop = 0;
  raster.fill(
    0,
    raster.width,
    Math.floor((screen.contentHeight - screen.scroll) * ratio),
    raster.height,
    colors.ground,
  );
  raster.fill(0, raster.width, 0, Math.round(screen.listTop * ratio), colors.rule);
  const pinnedLabels = screen.pinned.flatMap(paintLine);
  raster.clipTop = Math.round(screen.listTop * ratio);
  const listedLabels = screen.listed.flatMap(paintLine);
  raster.copyTo(context);

  drawLabels(context, pinnedLabels, colors);
  context.save();
  context.beginPath();
  context.rect(0, screen.listTop, width, height);
  context.clip();
  drawLabels(context, listedLabels, colors);
  context.restore();

  const summed = state.range?.tracks ?? [];
  const bands = [...screen.pinned, ...screen.listed]
    .filter((line) => line.track !== null && summed.includes(timeline.tracks[line.track]?.parent ?? line.track))
    .map((line): [number, number] => [line.y, ROW_HEIGHT]);
  drawRange(context, state, summed.length > 0 ? bands : [[0, height]], height);
  drawCursor(context, state, height);
  drawSelection(context, state, screen);
  drawCall(context, state, screen);
  drawPath(context, state, screen);
  drawPlace(context, state, screen);
  drawWakeUp(context, state, screen);
}
