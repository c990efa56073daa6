import type { ComponentChildren } from "preact";
import type { TraceEvent } from "../api/types";
import { detailOf } from "../logic/describe";
import { formatTime } from "../logic/format";
import { frame } from "../logic/span";
import { show } from "../viewer/navigation";
import { step } from "../viewer/selection";
import { EventCard } from "./EventCard";
import { useViewer } from "./hooks";
import { IconButton } from "./Icon";
import { IntervalTitle } from "./Tooltip";
import { TrackLink } from "./TrackLink";
import { WhyButton } from "./WhyButton";

export function Fact({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function Edge({ title, events = [], otherwise }: { title: string; events?: TraceEvent[]; otherwise: string }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {events.map((event, i) => (
        <EventCard key={i} event={event} />
      ))}
      {events.length === 0 && <p class="muted">{otherwise}</p>}
    </section>
  );
}

export function SelectionDetails() {
  const viewer = useViewer("selection");
  const { timeline, state } = viewer;
  if (!state.selection)
    return <p class="placeholder">Click an interval to see the events that began and ended it, and what woke it.</p>;
  const { interval, wakeUp, isLoading } = state.selection;
  const detail = detailOf(timeline, interval.state, interval.value);
  const noEvent = (isAtEdge: boolean, edge: string) =>
    isLoading ? "Reading…" : isAtEdge ? `The trace ${edge} here.` : "No event was recorded at this moment.";
  return (
    <div class="selection" aria-busy={isLoading}>
      <section aria-label="Interval">
        <IntervalTitle interval={interval} />
        <p class="muted">{timeline.states[interval.state]?.meaning}</p>
        <dl>
          <Fact label="Row">
            <TrackLink track={interval.track} time={interval.begin} />
          </Fact>
          {detail && !interval.waker && (
            <Fact label={detail.caption}>{detail.isTrack ? <TrackLink track={interval.value} /> : detail.text}</Fact>
          )}
          {wakeUp && (
            <Fact label="Woken by">
              <TrackLink {...wakeUp.from} />
            </Fact>
          )}
          <Fact label="From">{formatTime(interval.begin)}</Fact>
          <Fact label="To">{formatTime(interval.end)}</Fact>
        </dl>
        {interval.overlaps_loss && (
          <p class="caution">Events were lost during this interval, so it may hide other states.</p>
        )}
        <p class="actions">
          <IconButton icon="left" label="Previous state ([)" onClick={() => void step(viewer, "previous")} />
          <IconButton icon="right" label="Next state (])" onClick={() => void step(viewer, "next")} />
          <IconButton icon="whole" label="Fit (F)" onClick={() => show(viewer, frame(interval))} />
          <WhyButton />
        </p>
      </section>
      <Edge title="Began with" events={interval.began} otherwise={noEvent(interval.begin <= 0, "begins")} />
      <Edge title="Ended with" events={interval.ended} otherwise={noEvent(interval.end >= timeline.duration, "ends")} />
    </div>
  );
}
