import { useLayoutEffect, useRef } from "preact/hooks";
import { useViewer } from "./hooks";
import { IconButton } from "./Icon";

const TOPICS: Record<string, [keys: string[], action: string][]> = {
  Move: [
    [["W", "S"], "Zoom in and out around the pointer"],
    [["A", "D"], "Pan left and right"],
    [["Ctrl + wheel", "Pinch"], "Zoom"],
    [["Shift + drag", "Shift + wheel"], "Pan"],
    [["Wheel"], "Scroll the rows"],
    [["F"], "Fit the selection"],
    [["0"], "Show the whole trace"],
  ],
  Select: [
    [["Click"], "An interval, its events and its waker"],
    [["Drag"], "A range, summed by thread and state"],
    [["[", "]", "←", "→"], "Previous and next state of the row"],
    [["↑", "↓"], "The row above and below"],
    [["Y"], "Why it waited, with the path across the rows"],
    [["P"], "Pin or unpin the row"],
    [["Esc"], "Clear the selection and the path"],
  ],
  Find: [
    [["/"], "Search threads and events"],
    [["Enter", "Shift + Enter"], "Next and previous occurrence of an event"],
    [["E"], "Open or close the event table"],
    [["?"], "This list"],
  ],
};

const CALL_TOPICS: typeof TOPICS = {
  Calls: [
    [["Click"], "A call and its instructions"],
    [["←", "→"], "Previous and next call at that depth"],
    [["↑", "↓"], "Its caller, and its first callee"],
    [["I"], "Switch the axis: time or instructions"],
    [["/"], "Go to a function's longest call"],
  ],
};

const LIVE_TOPICS: typeof TOPICS = {
  Live: [[["L"], "Hold the picture, or follow the present again"]],
};

function Dialog({ onClose }: { onClose: () => void }) {
  const { timeline, follower } = useViewer();
  const topics = { ...(follower && LIVE_TOPICS), ...TOPICS, ...(timeline.calls && CALL_TOPICS) };
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => ref.current?.showModal(), []);
  return (
    <dialog
      ref={ref}
      class="help"
      aria-label="Mouse and keys"
      onClose={onClose}
      onClick={(event) => {
        if (event.target === ref.current) onClose();
      }}
    >
      <div>
        <header>
          <h2>Mouse and keys</h2>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </header>
        {Object.entries(topics).map(([topic, entries]) => (
          <section key={topic}>
            <h3>{topic}</h3>
            {entries.map(([keys, action]) => (
              <p key={action}>
                <span>
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </span>
                {action}
              </p>
            ))}
          </section>
        ))}
      </div>
    </dialog>
  );
}

export function Help() {
  const viewer = useViewer("showsHelp");
  return viewer.state.showsHelp ? <Dialog onClose={() => viewer.set({ showsHelp: false })} /> : null;
}
