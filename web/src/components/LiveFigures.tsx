import type { Figures } from "../api/live";
import { formatBytes, formatCount, formatDuration } from "../logic/format";

const LOSSES = [
  ["lost_events", "lost event", "The tracer dropped these events, usually because its buffer was full."],
  ["lost_packets", "lost packet", "Whole packets never arrived. How many events they had is not known."],
  ["other_gaps", "other gap", "Damaged data, or losses that the tracer did not count."],
  ["late_events", "late event", "These came after later ones had been shown. A longer --hold waits for them."],
] as const;

function formatDelay(ns: number): string {
  return ns < 1e9 ? `${Math.floor(ns / 1e6)} ms` : `${(ns / 1e9).toFixed(1)} s`;
}

export function LiveFigures({ figures }: { figures: Figures }) {
  const losses = LOSSES.filter(([key]) => figures[key] > 0);
  const delayHint = `How far behind the source the latest event is. A silent CPU is waited for up to ${formatDuration(figures.hold_ns)}.`;
  return (
    <>
      {figures.ending === null && (
        <>
          <p class="rate" title={`${formatCount(figures.events, "event")} so far`}>
            <b>{figures.rate.toLocaleString("en-US")}</b> events/s
          </p>
          <p class="delay" title={delayHint}>
            delay <b>{formatDelay(figures.delay_ns)}</b>
          </p>
        </>
      )}
      <p class="kept" title="Kept on disk. At the limit, which --max-size sets, the oldest events are dropped.">
        <b>{formatBytes(figures.kept_bytes)}</b> of {formatBytes(figures.most_bytes)}
        {figures.was_full && ", oldest dropped"}
      </p>
      <p class="losses">
        {losses.length === 0 && <span title="No event is known to be lost, damaged or late">no losses</span>}
        {losses.map(([key, noun, hint]) => (
          <b key={key} class="badge warning" title={hint}>
            {formatCount(figures[key], noun)}
          </b>
        ))}
      </p>
    </>
  );
}
