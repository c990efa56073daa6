// The selected range, summed by thread and state.
import { useEffect, useMemo, useState } from "preact/hooks";
import { askOnceSettled } from "../api/settled";
import type { StateId, Summary, Totals } from "../api/types";
import { formatCount, formatDuration, formatPercent, formatTime } from "../logic/format";
import { frame, length } from "../logic/span";
import { show } from "../viewer/navigation";
import { useViewer } from "./hooks";
import { Swatch } from "./Swatch";
import { TrackLink } from "./TrackLink";
import { WhyButton } from "./WhyButton";

const SETTLE_MILLISECONDS = 80;

function timeIn(totals: Totals, state: StateId): number {
  return totals.find(([id]) => id === state)?.[1] ?? 0;
}

function Cells({ totals, columns }: { totals: Totals; columns: StateId[] }) {
  const { timeline, state } = useViewer();
  const sum = totals.reduce((all, [, ns]) => all + ns, 0);
  const color = (id: StateId) => timeline.states[id]?.colors[state.isDark ? 1 : 0];
  return (
    <>
      <td>
        <div class="shares">
          {totals.map(
            ([id, ns]) => ns > 0 && <span key={id} style={{ flexGrow: (1000 * ns) / sum, background: color(id) }} />,
          )}
        </div>
      </td>
      {columns.map((id) => {
        const ns = timeIn(totals, id);
        return (
          <td
            key={id}
            class="number"
            title={ns > 0 ? `${ns.toLocaleString("en-US")} ns, ${formatPercent(ns / sum)}` : undefined}
          >
            {ns > 0 && formatDuration(ns)}
          </td>
        );
      })}
    </>
  );
}

function Sums({ summary }: { summary: Summary }) {
  const { states } = useViewer("isDark").timeline;
  const [order, setOrder] = useState<StateId | null>(null);
  const columns = summary.totals.flatMap(([id, ns]) => (ns > 0 ? id : [])).sort((a, b) => a - b);
  const rows =
    order === null ? summary.rows : summary.rows.toSorted((a, b) => timeIn(b.totals, order) - timeIn(a.totals, order));
  if (rows.length === 0) return <p class="placeholder">No thread is alive in this range.</p>;
  return (
    <table class="grid">
      <thead>
        <tr>
          <th>Thread</th>
          <th />
          {columns.map((id) => (
            <th key={id} class="number" aria-sort={id === order ? "descending" : undefined}>
              <button type="button" title="Sort by this state" onClick={() => setOrder(id === order ? null : id)}>
                <Swatch state={id} />
                <span>{states[id]?.name}</span>
              </button>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ track, totals }) => (
          <tr key={track}>
            <th scope="row">
              <TrackLink track={track} />
            </th>
            <Cells totals={totals} columns={columns} />
          </tr>
        ))}
      </tbody>
      <tfoot>
        <tr>
          <th scope="row">{formatCount(rows.length + summary.more, "thread")}</th>
          <Cells totals={summary.totals} columns={columns} />
        </tr>
      </tfoot>
    </table>
  );
}

export function RangeTable() {
  const viewer = useViewer("range");
  const { range } = viewer.state;
  const [answer, setAnswer] = useState<{ range: typeof range; summary?: Summary; error?: string }>({ range: null });
  useEffect(() => {
    if (!range) return;
    return askOnceSettled(
      SETTLE_MILLISECONDS,
      (signal) => viewer.client.summary(range.begin, range.end, range.tracks, signal),
      (summary) => setAnswer({ range, summary }),
      (error) => setAnswer({ range, error }),
    );
  }, [range]);
  const { summary, error } = answer;
  const sums = useMemo(() => summary && <Sums summary={summary} />, [summary]);

  if (!range)
    return (
      <p class="placeholder">
        Drag across some rows, or along the axis for all threads, to sum a range by thread and state.
      </p>
    );
  return (
    <div class="range" aria-busy={answer.range !== range}>
      <p class="toolbar">
        <b>{formatDuration(length(range))}</b>
        <span class="muted">
          {formatTime(range.begin)} to {formatTime(range.end)}
        </span>
        <button type="button" class="link" onClick={() => show(viewer, frame(range))}>
          Fit
        </button>
        {range.tracks.length > 0 && (
          <button type="button" class="link" onClick={() => viewer.set({ range: { ...range, tracks: [] } })}>
            Sum all threads
          </button>
        )}
        <WhyButton />
        {summary && summary.more > 0 && (
          <span class="muted">The {summary.rows.length} threads that ran most are listed.</span>
        )}
      </p>
      <div class="table">{error ? <p class="error">{error}</p> : sums}</div>
    </div>
  );
}
