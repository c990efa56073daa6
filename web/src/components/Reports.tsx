// The reports of durations, for the selected range or the whole trace.
import { useMemo, useState } from "preact/hooks";
import { REPORT_KINDS, type Report, type ReportKind, type ReportRow, type ReportTable } from "../api/reports";
import { formatCount, formatTime } from "../logic/format";
import { nameOf } from "../logic/reportColumns";
import { useViewer } from "./hooks";
import { ReportCases } from "./ReportCases";
import { ReportGrid } from "./ReportGrid";
import { useReport } from "./useReport";

const KINDS: Record<ReportKind, [title: string, subject: string]> = {
  latency: ["Latency", "wait for a CPU"],
  syscalls: ["System calls", "system call"],
  irqs: ["Interrupts", "interrupt or softirq"],
  io: ["I/O", "block request, read or write"],
  locks: ["Locks", "wait for a lock"],
  spans: ["Spans", "span"],
};

function ReportNotes({ notes }: { notes: string[] }) {
  return (
    <div class="report-notes">
      {notes.map((note, i) => (
        <p key={i} class="note">
          {note}
        </p>
      ))}
    </div>
  );
}

function Tables({ report: { tables, notes }, first }: { report: Report; first: ReportTable }) {
  // By title, since another range may lack some of the tables.
  const [title, setTitle] = useState("");
  const [picked, pick] = useState<ReportRow | null>(null);
  const table = tables.find((table) => table.title === title) ?? first;
  const chosen = table.rows.find((row) => row === picked) ?? table.whole;
  const cut = `The ${table.rows.length} rows with the largest totals are listed and sorted; the last line also covers the ${table.more.toLocaleString("en-US")} others.`;
  return (
    <div class="split">
      <div class="tables">
        <p class="titles" role="group" aria-label="Table">
          {tables.map((it) => (
            <button key={it.title} type="button" aria-pressed={it === table} onClick={() => setTitle(it.title)}>
              {it.title}
            </button>
          ))}
        </p>
        <div class="table" key={table.title}>
          <ReportGrid table={table} chosen={chosen} onChoose={pick} />
        </div>
        <ReportNotes notes={table.more > 0 ? [cut, ...notes] : notes} />
      </div>
      <ReportCases row={chosen} name={chosen === table.whole ? "All rows" : nameOf(table, chosen)} />
    </div>
  );
}

export function Reports() {
  const viewer = useViewer("report", "range");
  const { report: kind, range } = viewer.state;
  const { report, error, isBusy } = useReport();
  const first = report?.tables[0];
  const tables = useMemo(() => first && <Tables key={kind} report={report} first={first} />, [report]);
  const threads = range?.tracks ?? [];
  const whose =
    threads.length === 1 ? viewer.timeline.tracks[threads[0] ?? -1]?.label : formatCount(threads.length, "thread");
  return (
    <div class="report" aria-busy={isBusy}>
      <p class="toolbar">
        <span class="axis-switch" role="group" aria-label="Report">
          {REPORT_KINDS.map((it) => (
            <button key={it} type="button" aria-pressed={it === kind} onClick={() => viewer.set({ report: it })}>
              {KINDS[it][0]}
            </button>
          ))}
        </span>
        <span class="muted">
          {range
            ? `${formatTime(range.begin)} to ${formatTime(range.end)}${threads.length > 0 ? `, ${whose ?? ""}` : ""}`
            : "The whole trace. Drag along the axis, or across some rows, for a range."}
        </span>
        {range && threads.length > 0 && (
          <button type="button" class="link" onClick={() => viewer.set({ range: { ...range, tracks: [] } })}>
            Include all threads
          </button>
        )}
        {isBusy && (
          <span role="status">
            <progress /> Reading the trace…
          </span>
        )}
      </p>
      {error !== undefined && (
        <p class="error" role="alert">
          {error}
        </p>
      )}
      {tables}
      {report && !first && !isBusy && (
        <>
          <p class="placeholder">
            No {KINDS[kind][1]} {threads.length > 0 && `of ${whose ?? ""} `}is recorded in this{" "}
            {range ? "range" : "trace"}.
          </p>
          <ReportNotes notes={report.notes} />
        </>
      )}
    </div>
  );
}
