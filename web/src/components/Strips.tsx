import { useEffect, useState } from "preact/hooks";
import type { Overview } from "../api/types";
import { AXIS_HEIGHT, drawAxis, drawOverview, OVERVIEW_HEIGHT } from "../draw/strips";
import { formatDuration } from "../logic/format";
import { length } from "../logic/span";
import { overviewGrip, pressOverview, pressTimeline, turnWheel } from "../viewer/gestures";
import { show, zoomBy } from "../viewer/navigation";
import { useCanvas, useViewer } from "./hooks";
import { IconButton } from "./Icon";

const OVERVIEW_BUCKETS = 4096;
const CURSORS = { begin: "ew-resize", end: "ew-resize", window: "grab", outside: "crosshair" };

function VisibleTime() {
  const { view } = useViewer("view").state;
  return (
    <span class="visible-time" title="The time in view">
      {formatDuration(length(view))}
    </span>
  );
}

/** The overview of the whole trace, and the time axis. */
export function Strips() {
  const viewer = useViewer();
  const [overview, setOverview] = useState<Overview | null>(null);
  useEffect(() => {
    viewer.client.overview(OVERVIEW_BUCKETS).then(setOverview, (error: unknown) => viewer.report(error));
  }, [viewer]);
  const overviewCanvas = useCanvas(
    () => OVERVIEW_HEIGHT,
    ["view"],
    (context, raster) => drawOverview(context, raster, viewer, overview),
    overview,
  );
  const axisCanvas = useCanvas(
    () => AXIS_HEIGHT,
    ["view", "range", "cursor"],
    (context) => drawAxis(context, viewer.state),
  );
  return (
    <>
      <div class="strip overview">
        <div class="corner">
          <VisibleTime />
          <IconButton icon="minus" label="Zoom out (S)" onClick={() => zoomBy(viewer, 2)} />
          <IconButton icon="plus" label="Zoom in (W)" onClick={() => zoomBy(viewer, 0.5)} />
          <IconButton icon="whole" label="Whole trace (0)" onClick={() => show(viewer, viewer.bounds)} />
        </div>
        <canvas
          ref={overviewCanvas}
          role="img"
          title="CPU use over the whole trace. Drag to choose what is in view."
          onPointerDown={(event) => pressOverview(viewer, event)}
          onPointerMove={(event) => (event.currentTarget.style.cursor = CURSORS[overviewGrip(viewer, event.offsetX)])}
          onWheel={(event) => turnWheel(viewer, event, viewer.state.width / 2)}
        />
      </div>
      <div class="strip axis">
        <div class="corner" title="Times count from the trace's first event">
          <span>Time since {viewer.timeline.origin_text}</span>
        </div>
        <canvas
          ref={axisCanvas}
          role="img"
          aria-label="Time axis"
          onPointerDown={(event) => pressTimeline(viewer, event, false)}
          onWheel={(event) => turnWheel(viewer, event, event.offsetX)}
        />
      </div>
    </>
  );
}
