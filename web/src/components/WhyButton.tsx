import { explain, questionOf } from "../viewer/why";
import { useViewer } from "./hooks";

/** It shows only while the selection is of one thread. */
export function WhyButton() {
  const viewer = useViewer("selection", "range");
  const question = questionOf(viewer);
  if (!question) return null;
  return (
    <button
      type="button"
      class="button"
      title="Say where this time went, and draw its path"
      aria-keyshortcuts="Y"
      onClick={() => void explain(viewer, question)}
    >
      Why? <kbd>Y</kbd>
    </button>
  );
}
