// Loads the chosen report for the selected range.
import { useEffect, useState } from "preact/hooks";
import type { Report, ReportKind } from "../api/reports";
import { askOnceSettled } from "../api/settled";
import { useViewer } from "./hooks";

const SETTLE_MILLISECONDS = 250;

/** The last of each kind. Each costs a pass over the trace, so they outlive the tab. */
const kept = new Map<ReportKind, { question: string; report: Report }>();

/** While another range loads, `report` is still that of the last. */
export function useReport(): { report?: Report; error?: string; isBusy: boolean } {
  const viewer = useViewer("report", "range");
  const { report: kind, range } = viewer.state;
  const { begin, end, tracks } = range ?? { begin: 0, end: viewer.timeline.duration + 1, tracks: [] };
  const question = [kind, begin, end, ...tracks].join();
  const [outcome, setOutcome] = useState<{ question: string; error?: string } | null>(null);
  useEffect(() => {
    setOutcome(null);
    if (kept.get(kind)?.question === question) return;
    return askOnceSettled(
      SETTLE_MILLISECONDS,
      (signal) => viewer.client.report(kind, begin, end, tracks, signal),
      (report) => {
        kept.set(kind, { question, report });
        setOutcome({ question });
      },
      (error) => setOutcome({ question, error }),
    );
  }, [question]);
  if (outcome?.question === question && outcome.error !== undefined) return { error: outcome.error, isBusy: false };
  const last = kept.get(kind);
  return { report: last?.report, isBusy: last?.question !== question };
}
