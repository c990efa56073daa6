import type { Span } from "../logic/span";
import type { Axis, ChartSpan, Depths, LaneId, Lanes, Listing, SpanId, ThreadId } from "./calls";
import type { Entry, EntryName, Hits } from "./reference";
import type { Report, ReportKind } from "./reports";
import type {
  EventBatch,
  Interval,
  Overview,
  Profile,
  Row,
  Samples,
  Status,
  Summary,
  Timeline,
  TrackId,
} from "./types";
import type { Question, Why } from "./why";

/** The server understood the request and refused it; the message is for the user. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const UNREACHABLE =
  "The server does not answer. If sillage view has been stopped, run it again and open the address that it prints.";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The filters of `sillage print`, as typed. */
export interface Filters {
  event: string;
  thread: string;
  cpu: string;
  where: string;
}

export type IntervalQuery =
  { track: TrackId; time: number; slack?: number } | { track: TrackId; index: number; step?: "next" | "previous" };

/** By its number, as the first that does not end before a place, or as a function's longest call. */
export type SpanQuery = SpanId | (LaneId & { axis: Axis; from: number }) | { function: number };

export interface EventQuery {
  time: number;
  direction: "after" | "before";
  skip: number;
  limit: number;
}

type Parameters = Record<string, string | number | string[] | undefined>;

/** The items of a list typed with commas. */
function items(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter((item) => item !== "");
}

export class Client {
  /** Told after each request whether the server answered. */
  onContact: (isReachable: boolean) => void = () => undefined;

  /** `frame` is that of a live source which all questions are about. */
  constructor(readonly frame?: number) {}

  at(frame: number): Client {
    const client = new Client(frame);
    client.onContact = (isReachable) => this.onContact(isReachable);
    return client;
  }

  /** Resolves to a new frame of all that has been kept of a live source. */
  async hold(): Promise<number> {
    return (await this.send<{ frame: number }>("live/hold", { method: "POST" })).frame;
  }

  /** Resolves to the path of the trace. */
  async save(): Promise<string> {
    return (await this.send<{ path: string }>("live/save", { method: "POST" })).path;
  }

  status(): Promise<Status> {
    return this.get("status");
  }

  timeline(): Promise<Timeline> {
    return this.get("timeline");
  }

  overview(width: number): Promise<Overview> {
    return this.get("overview", { width });
  }

  async rows(tracks: TrackId[], begin: number, end: number, width: number): Promise<Row[]> {
    return (await this.get<{ rows: Row[] }>("rows", { tracks: tracks.join(), begin, end, width })).rows;
  }

  interval(query: IntervalQuery, withEvents = false): Promise<Interval | null> {
    return this.find("interval", { ...query, events: withEvents ? 1 : undefined });
  }

  events(query: EventQuery, filters: Filters, signal?: AbortSignal): Promise<EventBatch> {
    const { event, thread, cpu, where } = filters;
    const chosen = { event: items(event).join(), thread: items(thread), cpu: items(cpu).join(), where: where.trim() };
    return this.get("events", { ...query, ...chosen }, signal);
  }

  /** With no tracks, sums all threads. */
  summary(begin: number, end: number, tracks: TrackId[], signal?: AbortSignal): Promise<Summary> {
    return this.get("summary", { begin, end, tracks: tracks.join() }, signal);
  }

  /** With no tracks, of all threads. With no event, of the first in `Profile.events`. */
  profile(begin: number, end: number, tracks: TrackId[], event: string, signal?: AbortSignal): Promise<Profile> {
    return this.get("profile", { begin, end, tracks: tracks.join(), event }, signal);
  }

  why(question: Question, signal: AbortSignal): Promise<Why> {
    return this.get("why", { ...question }, signal);
  }

  /** With no tracks, of all threads. */
  report(kind: ReportKind, begin: number, end: number, tracks: TrackId[], signal: AbortSignal): Promise<Report> {
    return this.get("report", { kind, begin, end, tracks: tracks.join() }, signal);
  }

  reference(words: string, signal: AbortSignal): Promise<Hits> {
    return this.get("reference", { words }, signal);
  }

  entry({ name, system }: EntryName, signal: AbortSignal): Promise<Entry> {
    return this.get("reference/entry", { name, system: system ?? undefined }, signal);
  }

  samples(): Promise<Samples> {
    return this.get("samples");
  }

  lanes(thread: ThreadId, lanes: number[], axis: Axis, { begin, end }: Span, grains: number): Promise<Lanes> {
    return this.get("calls/lanes", { thread, lanes: lanes.join(), axis, begin, end, grains });
  }

  depths(axis: Axis, { begin, end }: Span): Promise<Depths> {
    return this.get("calls/overview", { axis, begin, end });
  }

  span(query: SpanQuery): Promise<ChartSpan | null> {
    return this.find("function" in query ? "calls/longest" : "calls/span", { ...query });
  }

  /** Each call in the lane `folded` is one line. */
  instructions(
    thread: ThreadId,
    range: Span,
    folded: number | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Listing> {
    return this.get("calls/instructions", { thread, ...range, folded, limit }, signal);
  }

  /** A thread's stretch of `axis`, along the other. */
  convert(thread: ThreadId, axis: Axis, { begin, end }: Span): Promise<Span> {
    return this.get("calls/convert", { thread, axis, begin: Math.floor(begin), end: Math.ceil(end) });
  }

  private async find<T>(route: string, parameters: Parameters): Promise<T | null> {
    try {
      return await this.get(route, parameters);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return null;
      throw error;
    }
  }

  private get<T>(route: string, parameters: Parameters = {}, signal?: AbortSignal): Promise<T> {
    const query = new URLSearchParams();
    for (const [name, values] of Object.entries<Parameters[string]>({ ...parameters, frame: this.frame })) {
      for (const value of [values ?? []].flat()) if (value !== "") query.append(name, String(value));
    }
    return this.send(`${route}?${query.toString()}`, { signal });
  }

  private async send<T>(address: string, request: RequestInit): Promise<T> {
    const response = await fetch(`api/${address}`, request).catch((error: unknown) => {
      if (request.signal?.aborted) throw error;
      this.onContact(false);
      throw new Error(UNREACHABLE);
    });
    this.onContact(true);
    if (response.ok) return (await response.json()) as T;
    const body = (await response.json().catch(() => ({}))) as { error?: string };
    throw new Refusal(body.error ?? `The server answered with status ${response.status}.`, response.status);
  }
}
