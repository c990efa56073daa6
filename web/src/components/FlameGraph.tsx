// The stacks of the selected range, or of the whole trace. Callees hang below their callers.
import { useEffect, useMemo, useState } from "preact/hooks";
import { askOnceSettled } from "../api/settled";
import type { Profile } from "../api/types";
import { boxesOf, type Box } from "../logic/flame";
import { formatCount, formatDuration, formatTime } from "../logic/format";
import { useViewer } from "./hooks";

const SETTLE_MILLISECONDS = 200;
const NOTICES_LISTED = 3;
const BOX_HEIGHT = 17;
const LEAST_WIDTH = 0.001;
const LEAST_LABELLED_WIDTH = 0.015;

function amountOf(profile: Profile, { weight, samples }: { weight: number; samples: number }): string {
  const sum = profile.is_time ? formatDuration(weight) : `a count of ${weight.toLocaleString("en-US")}`;
  return `${sum} in ${formatCount(samples, "sample")}`;
}

function Boxes({ profile }: { profile: Profile }) {
  const { isDark } = useViewer("isDark").state;
  const [zoom, setZoom] = useState<{ profile: Profile; index: number } | null>(null);
  const focus = zoom?.profile === profile ? zoom.index : null;
  const boxes = useMemo(() => boxesOf(profile.cells, focus, LEAST_WIDTH), [profile, focus]);
  const colorOf = (kind: number) => profile.kinds[kind]?.colors[isDark ? 1 : 0];
  const rows = boxes.reduce((most, box) => Math.max(most, box.cell.depth + 1), 0);
  const draw = ({ index, cell, left, width, isCaller }: Box) => (
    <button
      key={index}
      type="button"
      class={isCaller ? "caller" : undefined}
      aria-label={cell.label}
      title={`${cell.label}${cell.binary === null ? "" : `\n${cell.binary}`}\n${(100 * cell.share).toFixed(2)}%, ${amountOf(profile, cell)}`}
      style={{
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: cell.depth * BOX_HEIGHT,
        height: BOX_HEIGHT,
        background: colorOf(cell.kind),
      }}
      onClick={() => setZoom(index === focus ? null : { profile, index })}
    >
      {width >= LEAST_LABELLED_WIDTH && cell.label}
    </button>
  );
  return (
    <>
      <p class="key">
        {profile.kinds.map(({ name }, kind) => (
          <span key={name}>
            <i style={{ background: colorOf(kind) }} /> {name}
          </span>
        ))}
        {focus === null ? (
          <span class="muted">Callees hang below callers, by name and not by time. Click a box to zoom.</span>
        ) : (
          <button type="button" class="link" onClick={() => setZoom(null)}>
            Show all boxes
          </button>
        )}
      </p>
      <div class="table">
        {profile.notices.slice(0, NOTICES_LISTED).map(({ text, help }) => (
          <p key={text} class="caution">
            {text} {help !== null && <span class="muted">· {help}</span>}
          </p>
        ))}
        {profile.notices.length > NOTICES_LISTED && (
          <p class="caution">
            and {formatCount(profile.notices.length - NOTICES_LISTED, "more warning")}, which sillage report profile
            lists
          </p>
        )}
        <div class="boxes" style={{ height: rows * BOX_HEIGHT }}>
          {boxes.map(draw)}
        </div>
      </div>
    </>
  );
}

export function FlameGraph() {
  const viewer = useViewer("range");
  const { range } = viewer.state;
  const [event, setEvent] = useState("");
  const question = useMemo(() => ({ range, event }), [range, event]);
  const [answer, setAnswer] = useState<{ question?: typeof question; profile?: Profile; error?: string }>({});
  useEffect(() => {
    const { begin, end, tracks } = range ?? { begin: 0, end: viewer.timeline.duration + 1, tracks: [] };
    return askOnceSettled(
      SETTLE_MILLISECONDS,
      (signal) => viewer.client.profile(begin, end, tracks, event, signal),
      (profile) => setAnswer({ question, profile }),
      (error) => setAnswer({ question, error }),
    );
  }, [question]);
  const { profile, error } = answer;
  const isBusy = answer.question !== question;

  return (
    <div class="range flame" aria-busy={isBusy}>
      <p class="toolbar">
        {profile && profile.events.length > 1 ? (
          <select aria-label="Event" value={profile.event ?? ""} onChange={(e) => setEvent(e.currentTarget.value)}>
            {profile.events.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        ) : (
          <b>{profile?.event}</b>
        )}
        <span class="sum">{isBusy ? "Reading the stacks…" : profile && amountOf(profile, profile)}</span>
        <span class="muted">
          {range
            ? `${formatTime(range.begin)} to ${formatTime(range.end)}`
            : "The whole trace. Drag along the axis, or across some rows, for a range."}
        </span>
        {range && range.tracks.length > 0 && (
          <button type="button" class="link" onClick={() => viewer.set({ range: { ...range, tracks: [] } })}>
            Include all threads
          </button>
        )}
        {profile && profile.losses > 0 && (
          <span class="caution">Samples are missing in {formatCount(profile.losses, "place")}.</span>
        )}
      </p>
      {error && <p class="error">{error}</p>}
      {profile?.samples === 0 && <p class="placeholder">No sample is in this range.</p>}
      {profile && profile.samples > 0 && <Boxes profile={profile} />}
    </div>
  );
}
