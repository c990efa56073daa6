import { createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect, useReducer, useRef } from "preact/hooks";
import { Raster } from "../draw/raster";
import type { State } from "../viewer/state";
import type { Viewer } from "../viewer/viewer";

export const ViewerContext = createContext<Viewer | null>(null);

/** The viewer. The component is rendered again whenever the frame or one of `watched` changes in its state. */
export function useViewer(...watched: (keyof State)[]): Viewer {
  const keys = ["frame" as const, ...watched];
  const viewer = useContext(ViewerContext);
  if (!viewer) throw new Error("useViewer is used outside App");
  const [, refresh] = useReducer((count: number) => count + 1, 0);
  const rendered = viewer.state;
  useLayoutEffect(() => {
    // Another component's effect may have changed the state since this one was rendered.
    if (keys.some((key) => rendered[key] !== viewer.state[key])) refresh(undefined);
    return viewer.watch(keys, () => refresh(undefined));
  }, [viewer]);
  return viewer;
}

/**
 * A canvas as wide as the rows, drawn at most once a frame and only when one of `keys` or `data` has changed.
 * The context is scaled to CSS pixels; the raster has the canvas's device pixels.
 */
export function useCanvas(
  height: (state: State) => number,
  keys: (keyof State)[],
  draw: (context: CanvasRenderingContext2D, raster: Raster) => void,
  data?: unknown,
): RefObject<HTMLCanvasElement> {
  const viewer = useViewer();
  const ref = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const canvas = ref.current;
    const context = canvas?.getContext("2d");
    if (!canvas || !context) return;
    let raster: Raster | undefined;
    let frame = 0;
    const paint = () => {
      frame = 0;
      const { ratio, width } = viewer.state;
      const [across, down] = [Math.round(width * ratio), Math.round(height(viewer.state) * ratio)];
      if (across <= 0 || down <= 0) return;
      if (raster?.width !== across || raster.height !== down || raster.ratio !== ratio) {
        raster = new Raster(across, down, ratio);
        [canvas.width, canvas.height] = [across, down];
        Object.assign(canvas.style, { width: `${across / ratio}px`, height: `${down / ratio}px` });
      }
      context.setTransform(ratio, 0, 0, ratio, 0, 0);
      draw(context, raster);
    };
    const schedule = () => {
      frame ||= requestAnimationFrame(paint);
    };
    const stop = viewer.watch(["frame", "width", "height", "ratio", "colors", ...keys], schedule);
    schedule();
    return () => {
      stop();
      cancelAnimationFrame(frame);
    };
  }, [viewer, data]);
  return ref;
}
