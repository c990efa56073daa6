// The rows that have been loaded, within a fixed budget whatever the size of the trace.
import type { Row, TrackId } from "../api/types";
import { isExact, pack } from "./row";
import { length, type Span } from "./span";

export const CACHE_BYTES = 12 << 20;
/** A generous figure for the objects around a row's arrays. */
const OVERHEAD_BYTES = 1024;

/** A row, and the span of time for which it is to be used. */
export interface Piece extends Span {
  row: Row;
}

interface Loaded extends Piece {
  bytes: number;
}

/** Each track keeps its latest answer, and its widest, to have something to show while zooming out. */
interface Entry {
  latest: Loaded;
  widest: Loaded;
}

function sizeOf({ latest, widest }: Entry): number {
  return latest.bytes + (widest === latest ? 0 : widest.bytes);
}

function suits(piece: Piece, view: Span, coarsestStep: number): boolean {
  return piece.begin <= view.begin && view.end <= piece.end && (isExact(piece.row) || piece.row.step <= coarsestStep);
}

export class RowCache {
  /** Least recently used first. */
  private readonly entries = new Map<TrackId, Entry>();
  bytes = 0;

  constructor(private readonly budget = CACHE_BYTES) {}

  add(answer: Row, span: Span): void {
    const { row, bytes } = pack(answer);
    const latest = { begin: span.begin, end: span.end, row, bytes: bytes + OVERHEAD_BYTES };
    const old = this.entries.get(row.track);
    const entry = { latest, widest: old && length(old.widest) > length(span) ? old.widest : latest };
    this.bytes += sizeOf(entry) - (old ? sizeOf(old) : 0);
    this.touch(row.track, entry);
  }

  /** Drops rows until the budget is met. Those `inUse` stay, or they would be loaded again without end. */
  trim(inUse: ReadonlySet<TrackId>): void {
    for (const [track, entry] of this.entries) {
      if (this.bytes <= this.budget) return;
      if (inUse.has(track)) continue;
      this.entries.delete(track);
      this.bytes -= sizeOf(entry);
    }
  }

  has(track: TrackId, view: Span, coarsestStep: number): boolean {
    const entry = this.entries.get(track);
    return entry !== undefined && (suits(entry.latest, view, coarsestStep) || suits(entry.widest, view, coarsestStep));
  }

  /** The best that there is for each part of the view, in time order. */
  pieces(track: TrackId, view: Span): Piece[] {
    const entry = this.entries.get(track);
    if (!entry) return [];
    this.touch(track, entry);
    const { latest, widest } = entry;
    const part = (piece: Piece, begin: number, end: number): Piece => ({
      row: piece.row,
      begin: Math.max(begin, piece.begin, view.begin),
      end: Math.min(end, piece.end, view.end),
    });
    const parts = [
      part(widest, -Infinity, latest.begin),
      part(latest, -Infinity, Infinity),
      part(widest, latest.end, Infinity),
    ];
    return parts.filter((piece) => piece.begin < piece.end);
  }

  private touch(track: TrackId, entry: Entry): void {
    this.entries.delete(track);
    this.entries.set(track, entry);
  }
}
