// The answer to why a thread waited.
import type { Span } from "../logic/span";
import type { Moment, TrackId } from "./types";

/** A stretch of one row. */
export interface Stay extends Span {
  track: TrackId;
}

/** About the whole wait around a moment, or about a stretch of a thread's time. */
export type Question = Moment | Stay;

/** One line of the answer, with the place of its longest case. */
export interface Claim extends Stay {
  /** A line is about the last one before it that is less deep. */
  depth: number;
  text: string;
  /** What is at that place. */
  evidence: string;
}

export interface PathPiece extends Stay {
  state: string;
  cause: string;
}

export interface Why extends Stay {
  /** The thread's own time. */
  states: [word: string, ns: number][];
  paragraphs: Claim[][];
  /** On the causes that are too small for a paragraph. */
  rest: string | null;
  notes: string[];
  /** In order, and with no gaps. */
  path: PathPiece[];
  /** Whether the briefest pieces have joined their neighbours. */
  is_coarse: boolean;
}
