// The rows: the browser scrolls an empty box of their height, and one canvas stays in sight.
import { useLayoutEffect, useRef } from "preact/hooks";
import { drawRows } from "../draw/rows";
import { holdsLane } from "../logic/layout";
import { fitCall } from "../viewer/calls";
import { pointIn, pressTimeline, turnWheel } from "../viewer/gestures";
import { fitSelection } from "../viewer/navigation";
import { SCREEN_KEYS } from "../viewer/viewer";
import { useCanvas, useViewer } from "./hooks";
import { MissingList } from "./Notes";
import { RowLabels } from "./RowLabels";
import { SampleRows } from "./SampleRows";
import { Tooltip } from "./Tooltip";

function NoRows() {
  const viewer = useViewer();
  const { missing, tracks } = viewer.timeline;
  return (
    <div class="no-rows">
      <h2>{tracks.length > 0 ? "Nothing happens on any row" : "This trace has no events to draw rows from"}</h2>
      <MissingList missing={missing} />
      <button type="button" class="button" onClick={() => viewer.set({ tab: "events" })}>
        List its events
      </button>
    </div>
  );
}

export function Rows() {
  const viewer = useViewer(...SCREEN_KEYS);
  const { screen, state, layout } = viewer;
  const scroller = useRef<HTMLDivElement>(null);
  const plot = useRef<HTMLDivElement>(null);
  const canvas = useCanvas(
    ({ height }) => height,
    [...SCREEN_KEYS, "view", "row", "selection", "place", "call", "range", "cursor", "highlight", "loads"],
    (context, raster) => {
      drawRows(context, raster, viewer);
      context.canvas.setAttribute("aria-busy", String(!viewer.loadRows()));
    },
  );

  useLayoutEffect(() => {
    const measure = () => {
      const { row, call, height: before } = viewer.state;
      const wasCallInSight = call && viewer.screen.listed.some((line) => holdsLane(line, call));
      const rowTop = viewer.screen.yOf(row ?? -1) ?? Infinity;
      viewer.set({
        width: plot.current?.clientWidth ?? 0,
        height: scroller.current?.clientHeight ?? 0,
        ratio: devicePixelRatio,
      });
      // The panel that a click opens must not cover the row that was clicked.
      if (row !== null && rowTop < before && viewer.state.height < before)
        viewer.set({ scroll: viewer.screen.scrollTo(row) });
      if (wasCallInSight && viewer.state.height < before) viewer.set({ scroll: viewer.screen.scrollToLane(call) });
    };
    const observer = new ResizeObserver(measure);
    if (scroller.current) observer.observe(scroller.current);
    addEventListener("resize", measure);
    measure();
    return () => {
      observer.disconnect();
      removeEventListener("resize", measure);
    };
  }, [viewer]);

  // Not at each render: a new frame can come before the browser has told of a scroll, and would undo it.
  useLayoutEffect(() => {
    if (scroller.current && Math.abs(scroller.current.scrollTop - screen.scroll) >= 1)
      scroller.current.scrollTop = screen.scroll;
  }, [screen.scroll, state.height]);

  return (
    <div class="rows">
      <div
        class="scroller"
        ref={scroller}
        onScroll={(event) => viewer.set({ scroll: Math.round(event.currentTarget.scrollTop) })}
      >
        <div style={{ height: Math.max(screen.contentHeight, state.height) }}>
          <div
            class="window"
            style={{ height: state.height }}
            onWheel={(event) => turnWheel(viewer, event, plot.current ? pointIn(plot.current, event).x : 0)}
          >
            <RowLabels />
            <div class="plot" ref={plot}>
              <canvas
                ref={canvas}
                role="img"
                aria-label="The states of the rows over time"
                onPointerDown={(event) => pressTimeline(viewer, event, true)}
                onPointerMove={(event) =>
                  viewer.set({ pointer: event.buttons ? null : pointIn(event.currentTarget, event) })
                }
                onPointerLeave={() => viewer.set({ pointer: null })}
                onDblClick={() => (viewer.state.selection ? fitSelection(viewer) : fitCall(viewer))}
              />
            </div>
          </div>
        </div>
      </div>
      {layout.lines.length === 0 && (viewer.timeline.has_stacks && !viewer.isMoving ? <SampleRows /> : <NoRows />)}
      <Tooltip origin={plot} />
    </div>
  );
}
