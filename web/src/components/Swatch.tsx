import { useLayoutEffect, useRef } from "preact/hooks";
import type { StateId } from "../api/types";
import { brushes } from "../draw/palette";
import { Raster } from "../draw/raster";
import { paintBar } from "../draw/row";
import { paintOwnLoss } from "../draw/rows";
import { ROW_HEIGHT } from "../logic/layout";
import { useViewer } from "./hooks";

const WIDTH = 20;

/** A sample of a state, painted by the code that paints the rows. */
export function Swatch({ state }: { state: StateId | "loss" }) {
  const viewer = useViewer("colors", "ratio");
  const { colors, isDark, ratio } = viewer.state;
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d");
    if (!context) return;
    const raster = new Raster(Math.round(WIDTH * ratio), Math.round(ROW_HEIGHT * ratio), ratio);
    const { width, height } = Object.assign(context.canvas, { width: raster.width, height: raster.height });
    const brush = state === "loss" ? undefined : brushes(viewer.timeline.states, isDark, colors.ground, null)[state];
    if (brush) {
      paintBar(raster, brush, 0, width, 0, height);
    } else {
      const margin = 2 * raster.line;
      raster.fill(0, width, margin, height - margin, colors.ground);
      paintOwnLoss(raster, [0, width], margin, height - margin, colors.loss);
    }
    raster.copyTo(context);
  }, [state, colors, ratio]);
  return <canvas ref={ref} class="swatch" aria-hidden="true" />;
}
