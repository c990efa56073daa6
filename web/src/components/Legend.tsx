import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Calls } from "../api/calls";
import type { StateInfo } from "../api/types";
import type { Highlight } from "../draw/palette";
import { useViewer } from "./hooks";
import { ChartSwatch, PathSwatch, Swatch } from "./Swatch";

interface EntryProps {
  state: NonNullable<Highlight>;
  /** A state has one of its own. */
  swatch?: ComponentChildren;
  name: string;
  occurs: boolean;
  children: ComponentChildren;
}

function Entry({ state, swatch, name, occurs, children }: EntryProps) {
  const viewer = useViewer("highlight");
  const isCurrent = viewer.state.highlight === state;
  const point = () => viewer.set({ highlight: state });
  const leave = () => {
    if (viewer.state.highlight === state) viewer.set({ highlight: null });
  };
  return (
    <li
      class={`entry${occurs ? "" : " absent"}${isCurrent ? " current" : ""}`}
      tabIndex={0}
      aria-describedby={`meaning-${state}`}
      onMouseEnter={point}
      onMouseLeave={leave}
      onFocus={point}
      onBlur={leave}
    >
      {typeof state === "number" || state === "loss" ? <Swatch state={state} /> : swatch}
      <span class="name">{name}</span>
      <div class="explanation" id={`meaning-${state}`} role="tooltip">
        {children}
        {!occurs && <p class="muted">Does not occur in this trace.</p>}
      </div>
    </li>
  );
}

function ChartTerms({ calls }: { calls: Calls }) {
  // The kinds of gap that occur stand for it.
  const terms = calls.legend.filter(({ id, occurs }) => id !== "gap" || !occurs);
  return (
    <section>
      <h2>Calls, from {calls.format}</h2>
      <ul>
        {terms.map(({ id, name, meaning, occurs }) => (
          <Entry
            key={id}
            state={`chart-${id}`}
            swatch={<ChartSwatch subject={{ term: id, text: "", height: 0.7 }} />}
            name={name}
            occurs={occurs}
          >
            <p>
              <b>{name}.</b> {meaning}
            </p>
          </Entry>
        ))}
      </ul>
    </section>
  );
}

function PathEntry() {
  const viewer = useViewer();
  // An entry that is gone never hears the pointer leave, and the rows would stay faded.
  useLayoutEffect(
    () => () => {
      if (viewer.state.highlight === "path") viewer.set({ highlight: null });
    },
    [viewer],
  );
  return (
    <Entry state="path" swatch={<PathSwatch />} name="Critical path" occurs>
      <p>
        <b>Critical path.</b> At each moment, the thread whose progress the explained one depended on. An upright line
        is where it passes to another thread.
      </p>
      <p class="muted">Its main rows are gathered at the top. Escape clears it.</p>
    </Entry>
  );
}

const STATES_HINT =
  "Point at a state to see what it means, which events cause it and where it is. Dimmed states do not occur in this trace. A tick at a row's top is a state with no duration.";
const CALLS_HINT = (
  <>
    Each call is below its caller. Click one for its instructions. Most are shorter than the clock's step, so{" "}
    <kbd>I</kbd> switches to an axis that counts instructions. Point at an entry above for its meaning.
  </>
);

export function Legend() {
  const { timeline, state } = useViewer("axis", "why");
  const { states, loss, losses, calls } = timeline;
  const hasStates = !calls || (state.axis === "time" && timeline.tracks.length > 0);
  // Beside the terms of the charts there is room only for the states that occur.
  // "No span" is drawn as next to nothing, and needs no entry.
  const isListed = (state: StateInfo) => state.listed && state.id !== "no-span" && (state.occurs || !calls);
  const kinds = timeline.kinds.filter(({ id }) => hasStates && states.some((it) => it.kind === id && isListed(it)));
  return (
    <aside class="legend" aria-label="Legend">
      <div class="entries">
        {calls && <ChartTerms calls={calls} />}
        {kinds.map((kind) => (
          <section key={kind.id} data-kind={kind.id}>
            <h2>{kind.title}</h2>
            <ul>
              {states.map(
                (state, id) =>
                  isListed(state) &&
                  state.kind === kind.id && (
                    <Entry key={id} state={id} name={state.name} occurs={state.occurs}>
                      <p>
                        <b>{state.name}.</b> {state.meaning}
                      </p>
                      <p class="muted">
                        From: <span class="events">{state.events}</span>
                      </p>
                      {state.id === "span" && (
                        <p class="muted">Its name picks its colour. One narrower than a pixel is grey.</p>
                      )}
                      {state.lttv && <p class="muted">In LTTV: {state.lttv}</p>}
                    </Entry>
                  ),
              )}
            </ul>
          </section>
        ))}
        {hasStates && (
          <section>
            <h2>Any row</h2>
            <ul>
              <Entry state="loss" name={loss.name} occurs={losses.length > 0}>
                <p>
                  <b>{loss.name}.</b> {loss.meaning}
                </p>
                <p class="muted">Strong on that CPU's row, light on the rows that it may affect.</p>
              </Entry>
              {state.why && <PathEntry />}
            </ul>
          </section>
        )}
      </div>
      <p class="hint">{calls ? CALLS_HINT : STATES_HINT}</p>
    </aside>
  );
}
