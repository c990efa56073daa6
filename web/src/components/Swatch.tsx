import { useLayoutEffect, useRef } from "preact/hooks";
import type { Subject } from "../api/calls";
import type { StateId } from "../api/types";
import { chartBrush, paintChartBar, shadeOf } from "../draw/chart";
import { mix } from "../draw/color";
import { PATH_LINE, PATH_WASH } from "../draw/path";
import { Raster } from "../draw/raster";
import { paintBar } from "../draw/row";
import { paintOwnLoss } from "../draw/rows";
import { rowBrushes } from "../draw/spans";
import { ROW_HEIGHT } from "../logic/layout";
import { useViewer } from "./hooks";

const WIDTH = 20;
/** Spans have no one colour, so their sample shows those of a few names. */
const SAMPLE_NAMES = ["a", "b", "c"];

/** It is painted again when the theme or `subject` changes. */
function useSwatch(subject: unknown, paint: (raster: Raster) => void) {
  const { colors, ratio } = useViewer("colors", "ratio").state;
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d");
    if (!context) return;
    const raster = new Raster(Math.round(WIDTH * ratio), Math.round(ROW_HEIGHT * ratio), ratio);
    Object.assign(context.canvas, { width: raster.width, height: raster.height });
    paint(raster);
    raster.copyTo(context);
  }, [subject, colors, ratio]);
  return <canvas ref={ref} class="swatch" aria-hidden="true" />;
}

/** A sample of a state, painted by the code that paints the rows. A span's `value` gives its colour. */
export function Swatch({ state, value = -1 }: { state: StateId | "loss"; value?: number }) {
  const viewer = useViewer();
  return useSwatch(`${state} ${value}`, (raster) => {
    const { colors, isDark } = viewer.state;
    const { width, height } = raster;
    const { tint } = rowBrushes(viewer.timeline, { isDark, colors, highlight: null });
    const brush = state === "loss" ? undefined : tint(state, value);
    if (brush && value < 0 && viewer.timeline.states[Number(state)]?.id === "span") {
      SAMPLE_NAMES.forEach((name, i) => {
        const left = Math.round((i * width) / SAMPLE_NAMES.length);
        paintBar(raster, { ...brush, color: shadeOf("call", name, isDark) }, left, width, 0, height);
      });
    } else if (brush) {
      paintBar(raster, brush, 0, width, 0, height);
    } else {
      const margin = 2 * raster.line;
      raster.fill(0, width, margin, height - margin, colors.ground);
      paintOwnLoss(raster, [0, width], margin, height - margin, colors.loss);
    }
  });
}

export function PathSwatch() {
  const viewer = useViewer();
  return useSwatch("path", (raster) => {
    const { width, height, line } = raster;
    const { ground, path } = viewer.state.colors;
    const bottom = height - 2 * line;
    raster.fill(0, width, 2 * line, bottom, mix(ground, path, PATH_WASH));
    raster.fill(0, width, bottom - PATH_LINE * line, bottom, path);
  });
}

/** A sample of a bar of a call chart. */
export function ChartSwatch({ subject, isMany = false }: { subject: Subject; isMany?: boolean }) {
  const viewer = useViewer();
  return useSwatch(JSON.stringify([subject, isMany]), (raster) => {
    const { width, height, line } = raster;
    const brush = chartBrush(viewer.timeline.calls, { ...viewer.state, highlight: null }, subject, isMany);
    raster.fill(0, width, 2 * line, height - 2 * line, viewer.state.colors.ground);
    paintChartBar(raster, brush, subject.height, [0, width, line, height - 2 * line]);
  });
}
