import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Interval } from "../api/types";
import { detailOf, spanName } from "../logic/describe";
import { formatDuration, formatPercent } from "../logic/format";
import { lossAt } from "../logic/losses";
import { length, timeAt } from "../logic/span";
import { ChartTooltip } from "./ChartTitle";
import { useViewer } from "./hooks";
import { Swatch } from "./Swatch";

const OFFSET = 14;

/** The state's swatch, name and duration. A span goes by its own name. */
export function IntervalTitle({ interval }: { interval: Interval }) {
  const { timeline } = useViewer();
  const { state, value } = interval;
  const isUnfinished = timeline.states[state]?.id === "span-unfinished";
  return (
    <p class="interval-title">
      <Swatch state={state} value={value} />
      <b>{spanName(timeline, state, value) || timeline.states[state]?.name}</b>
      <span class="duration">
        {isUnfinished ? "no end" : length(interval) > 0 ? formatDuration(length(interval)) : "no duration"}
      </span>
    </p>
  );
}

export function Tooltip({ origin }: { origin: RefObject<HTMLElement> }) {
  const { timeline, state } = useViewer("pointer", "hover", "chartHover");
  const { pointer, hover, chartHover, view, width } = state;
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!ref.current || !origin.current || !pointer) return;
    const { left, top } = origin.current.getBoundingClientRect();
    const place = (at: number, size: number, room: number) =>
      Math.max(0, at + OFFSET + size < room ? at + OFFSET : at - OFFSET - size);
    const x = place(left + pointer.x, ref.current.offsetWidth, innerWidth);
    const y = place(top + pointer.y, ref.current.offsetHeight, innerHeight);
    ref.current.style.transform = `translate(${Math.round(x)}px, ${Math.round(y)}px)`;
  });

  if (pointer && chartHover && (chartHover.span || chartHover.bar.count > 1)) {
    return (
      <div class="tooltip" role="tooltip" ref={ref}>
        <ChartTooltip hover={chartHover} />
      </div>
    );
  }
  const track = timeline.tracks[hover?.track ?? -1];
  if (!pointer || !hover || !track) return null;
  const { interval, mix } = hover;
  const loss = lossAt(timeline.losses, track, {
    begin: timeAt(view, width, pointer.x - 2),
    end: timeAt(view, width, pointer.x + 1),
  });
  if (!interval && !loss) return null;
  const detail = interval && detailOf(timeline, interval.state, interval.value);
  const piece = state.why?.path.pieceAt(timeAt(view, width, pointer.x));
  return (
    <div class="tooltip" role="tooltip" ref={ref}>
      {interval && (
        <>
          <IntervalTitle interval={interval} />
          <p>
            {track.label}
            {detail && ` · ${detail.caption} ${detail.text}`}
          </p>
          <p class="muted">{timeline.states[interval.state]?.meaning}</p>
        </>
      )}
      {piece?.track === hover.track && (
        <p class="aside">
          <b>On the path:</b> {piece.cause}
        </p>
      )}
      {mix.length > 0 && (
        <p class="aside muted">
          In this pixel:{" "}
          {mix
            .map(([id, share]) => `${timeline.states[id]?.name ?? ""} ${share > 0 ? formatPercent(share) : "(mark)"}`)
            .join(" · ")}
        </p>
      )}
      {loss && (
        <p class="aside">
          <b>
            {timeline.loss.name}
            {loss.cpu !== null && ` on CPU ${loss.cpu}`}:
          </b>{" "}
          {loss.cause}
        </p>
      )}
    </div>
  );
}
