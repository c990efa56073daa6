// Keeps the URL's hash and the view in step.
import { fromHash, toHash, type Bookmark } from "../logic/hash";
import { selectSpan } from "./calls";
import { select } from "./selection";
import type { Viewer } from "./viewer";
import { ask, clearWhy } from "./why";

/** Browsers limit how often a page may rewrite its URL. */
const WRITE_MILLISECONDS = 350;

function restoreSelection(viewer: Viewer): void {
  const { picked, pickedCall, question, axis } = viewer.state;
  if (question) void ask(viewer, question);
  else clearWhy(viewer);
  if (pickedCall) void selectSpan(viewer, pickedCall);
  else if (picked && axis === "time")
    void select(viewer, { track: picked.track, time: picked.time, slack: picked.isMark ? 1 : undefined });
}

export function followUrl(viewer: Viewer): void {
  let timer = 0;
  const write = () => {
    timer = 0;
    const { state, limits, isMoving } = viewer;
    // The times and the rows of a moving frame are gone in a moment.
    const hash = toHash(isMoving ? { ...fromHash("", limits), theme: state.theme } : state, limits);
    if (hash !== location.hash.slice(1)) history.replaceState(null, "", hash ? `#${hash}` : location.pathname);
  };
  viewer.watch(Object.keys(fromHash("", viewer.limits)) as (keyof Bookmark)[], () => {
    timer ||= window.setTimeout(write, WRITE_MILLISECONDS);
  });
  addEventListener("hashchange", (event) =>
    viewer.whenStill(() => {
      viewer.set({ ...fromHash(new URL(event.newURL).hash, viewer.limits), selection: null, call: null, row: null });
      restoreSelection(viewer);
    }),
  );
  restoreSelection(viewer);
}
