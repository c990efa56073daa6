// A critical path: which rows it needs, and where it falls on the screen.
import type { TrackId } from "../api/types";
import type { PathPiece, Stay, Why } from "../api/why";
import type { PixelRange } from "./losses";
import { clamp, length, xOf, type Span } from "./span";

/** More would leave little of the other rows in sight. */
const MOST_GATHERED = 12;

/** A move between rows. All those within one pixel's column are one. */
export interface Hop {
  x: number;
  top: number;
  bottom: number;
}

export class Path {
  /** Each thread's time on the path, the longest first. */
  readonly threads: [track: TrackId, ns: number][];
  /** The rows to show together: the thread's, those that the sentences tell of, and the path's other main ones. */
  readonly gathered: TrackId[];
  private readonly pieces: PathPiece[];

  constructor({ track, paragraphs, path }: Pick<Why, "track" | "paragraphs" | "path">) {
    this.pieces = path;
    const totals = new Map<TrackId, number>();
    for (const piece of path) totals.set(piece.track, (totals.get(piece.track) ?? 0) + length(piece));
    this.threads = [...totals].sort((a, b) => b[1] - a[1]);
    const told = paragraphs.flat().map((claim) => claim.track);
    const ranked = this.threads.map(([thread]) => thread);
    // The path's own rows have the first right to the room, but the sentences give the order.
    const kept = new Set(
      [...new Set([track, ...ranked.slice(0, MOST_GATHERED / 2), ...told, ...ranked])].slice(0, MOST_GATHERED),
    );
    this.gathered = [...new Set([track, ...told, ...ranked])].filter((row) => kept.has(row));
  }

  pieceAt(time: number): PathPiece | undefined {
    const piece = this.pieces[this.firstEndingAfter(time)];
    return piece && piece.begin <= time ? piece : undefined;
  }

  /** The pixels that it covers on each row, and its moves. Neither outnumbers the pixels across, however many the pieces. */
  shapes(view: Span, width: number, yOf: (track: TrackId) => number) {
    const runs = new Map<TrackId, PixelRange[]>();
    const hops: Hop[] = [];
    const xAt = (time: number) => Math.round(clamp(xOf(view, width, time), 0, width));
    let last: Stay | undefined;
    for (let i = this.firstEndingAfter(view.begin), piece; (piece = this.pieces[i]) && piece.begin < view.end; i++) {
      const left = xAt(piece.begin);
      const right = Math.max(left + 1, xAt(piece.end));
      const own = runs.get(piece.track) ?? [];
      const [run, hop] = [own.at(-1), hops.at(-1)];
      if (run && left <= run[1]) run[1] = right;
      else own.push([left, right]);
      runs.set(piece.track, own);
      if (last && last.track !== piece.track) {
        const [from, to] = [yOf(last.track), yOf(piece.track)];
        const [top, bottom] = [Math.min(from, to), Math.max(from, to)];
        if (hop?.x === left) [hop.top, hop.bottom] = [Math.min(hop.top, top), Math.max(hop.bottom, bottom)];
        else hops.push({ x: left, top, bottom });
      }
      last = piece;
    }
    return { runs, hops };
  }

  private firstEndingAfter(time: number): number {
    let [low, high] = [0, this.pieces.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.pieces[middle]?.end ?? Infinity) > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
