import { useEffect, useMemo, useState } from "preact/hooks";
import type { Axis } from "../api/calls";
import { AXIS_HEIGHT, drawAxis, drawOverview, outlineTitle, OVERVIEW_HEIGHT, type Outline } from "../draw/strips";
import { formatDuration } from "../logic/format";
import { length } from "../logic/span";
import { OVERVIEW_BUCKETS } from "../viewer/frame";
import { overviewGrip, pressOverview, pressTimeline, turnWheel } from "../viewer/gestures";
import { showWhole, zoomBy } from "../viewer/navigation";
import { useCanvas, useViewer } from "./hooks";
import { IconButton } from "./Icon";

const CURSORS = { begin: "ew-resize", end: "ew-resize", window: "grab", outside: "crosshair" };

function VisibleTime() {
  const { view, axis } = useViewer("view", "axis").state;
  return (
    <span class="visible-time" title={`The ${axis} in view`}>
      {axis === "time" ? formatDuration(length(view)) : Math.round(length(view)).toLocaleString("en-US")}
    </span>
  );
}

function AxisCorner() {
  const { state, timeline, isMoving } = useViewer("axis");
  if (isMoving) return <div class="corner">Time before the latest event</div>;
  const isTime = state.axis === "time";
  return (
    <div class="corner" title={isTime && timeline.events > 0 ? "Times count from the trace's first event" : undefined}>
      <span>{isTime ? `Time since ${timeline.origin_text}` : "Instructions that each thread has run"}</span>
    </div>
  );
}

const NO_OUTLINE: Outline = { busy: null, depths: null };

function useOutline(): Outline {
  const viewer = useViewer("axis");
  const { axis, frame } = viewer.state;
  const loaded = useMemo(() => frame.live && { busy: frame.live.overview, depths: null }, [frame]);
  const [outlines, setOutlines] = useState<Partial<Record<Axis, Outline>>>({});
  useEffect(() => {
    if (loaded ?? outlines[axis]) return;
    const { client, timeline } = viewer;
    const hasCpus = !timeline.calls || timeline.tracks.some((track) => track.kind === "cpu" && track.active);
    const hasDepths = timeline.calls && (axis === "instructions" || timeline.calls.times);
    Promise.all([
      axis === "time" && hasCpus ? client.overview(OVERVIEW_BUCKETS) : null,
      hasDepths ? client.depths(axis, viewer.boundsOn(axis)) : null,
    ]).then(
      ([busy, depths]) => setOutlines((others) => ({ ...others, [axis]: { busy, depths } })),
      (error: unknown) => viewer.report(error),
    );
  }, [viewer, axis]);
  return loaded ?? outlines[axis] ?? NO_OUTLINE;
}

/** The overview of the whole trace, and the axis. */
export function Strips() {
  const viewer = useViewer("axis");
  const isTime = viewer.state.axis === "time";
  const outline = useOutline();
  const overviewCanvas = useCanvas(
    () => OVERVIEW_HEIGHT,
    ["view"],
    (context, raster) => drawOverview(context, raster, viewer, outline),
    outline,
  );
  const axisCanvas = useCanvas(
    () => AXIS_HEIGHT,
    ["axis", "view", "range", "cursor"],
    (context) => drawAxis(context, viewer.state, viewer.zero),
  );
  return (
    <>
      <div class="strip overview">
        <div class="corner">
          <VisibleTime />
          <IconButton icon="minus" label="Zoom out (S)" onClick={() => zoomBy(viewer, 2)} />
          <IconButton icon="plus" label="Zoom in (W)" onClick={() => zoomBy(viewer, 0.5)} />
          <IconButton icon="whole" label="Whole trace (0)" onClick={() => showWhole(viewer)} />
        </div>
        <canvas
          ref={overviewCanvas}
          role="img"
          title={`${outlineTitle(outline)} over the whole trace. Drag to choose what is in view.`}
          onPointerDown={(event) => pressOverview(viewer, event)}
          onPointerMove={(event) => (event.currentTarget.style.cursor = CURSORS[overviewGrip(viewer, event.offsetX)])}
          onWheel={(event) => turnWheel(viewer, event, viewer.state.width / 2)}
        />
      </div>
      <div class="strip axis">
        <AxisCorner />
        <canvas
          ref={axisCanvas}
          role="img"
          aria-label={isTime ? "Time axis" : "Instruction axis"}
          onPointerDown={(event) => pressTimeline(viewer, event, false)}
          onWheel={(event) => turnWheel(viewer, event, event.offsetX)}
        />
      </div>
    </>
  );
}
