// Asking why a thread waited.
import { messageOf } from "../api/client";
import type { Question } from "../api/why";
import { threadOf } from "../logic/nesting";
import { Path } from "../logic/path";
import { bringSpanIntoView } from "./navigation";
import type { Viewer } from "./viewer";

let request = new AbortController();

/** What the selection asks, if anything. */
export function questionOf({ timeline, state: { range, selection } }: Viewer): Question | null {
  if (range) {
    const track = range.tracks.length === 1 ? threadOf(timeline, range.tracks[0] ?? -1) : null;
    return track === null ? null : { track, begin: range.begin, end: range.end };
  }
  const track = threadOf(timeline, selection?.interval.track ?? -1);
  if (!selection || track === null) return null;
  const { begin, end } = selection.interval;
  // A span may hold many waits, and all of them are meant.
  return selection.interval.track !== track && begin < end ? { track, begin, end } : { track, time: begin };
}

/** Resolves once the answer shows, or has been overtaken. */
export async function ask(viewer: Viewer, question: Question): Promise<void> {
  request.abort();
  request = new AbortController();
  viewer.set({ question, why: null, whyError: null, place: null });
  try {
    const answer = await viewer.client.why(question, request.signal);
    if (viewer.state.question === question) viewer.set({ why: { answer, path: new Path(answer) } });
  } catch (error) {
    if (viewer.state.question === question) viewer.set({ whyError: messageOf(error) });
  }
}

export async function explain(viewer: Viewer, question: Question): Promise<void> {
  viewer.set({ tab: "why", toast: null });
  await ask(viewer, question);
  const { why, axis } = viewer.state;
  if (why && axis === "time" && viewer.state.question === question) bringSpanIntoView(viewer, why.answer);
}

/** Selecting clears a link's place, so one that is still marked is the later of the two. */
export function explainLatest(viewer: Viewer): void {
  const { axis, place } = viewer.state;
  const track = threadOf(viewer.timeline, place?.track ?? -1);
  const isOfThread = place && track !== null && place.begin < place.end;
  const question = isOfThread ? { track, begin: place.begin, end: place.end } : questionOf(viewer);
  if (axis !== "time") viewer.say("Waits have a place only on the time axis.");
  else if (question) void explain(viewer, question);
  else viewer.say("Click a wait on a thread's row, or drag along one thread, then press Y.");
}

export function clearWhy(viewer: Viewer): void {
  viewer.set({ question: null, why: null, whyError: null, place: null });
  request.abort();
}
