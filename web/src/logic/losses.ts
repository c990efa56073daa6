// Where losses fall on the screen.
import type { Loss, Track } from "../api/types";
import { overlaps, xOf, type Span } from "./span";

export type PixelRange = [left: number, right: number];

/** The pixels that `losses`, sorted by their beginning, cover. Each is at least `least` wide, and none overlap. */
export function lossRanges(losses: Loss[], view: Span, width: number, least: number): PixelRange[] {
  const ranges: PixelRange[] = [];
  for (const loss of losses) {
    if (!overlaps(loss, view)) continue;
    const left = Math.min(width - least, Math.max(0, Math.floor(xOf(view, width, loss.begin))));
    const right = Math.max(left + least, Math.min(width, Math.ceil(xOf(view, width, loss.end))));
    const last = ranges.at(-1);
    if (last && left <= last[1]) last[1] = Math.max(last[1], right);
    else ranges.push([left, right]);
  }
  return ranges;
}

/** Whether this is the row of the CPU that lost the events. */
export function isOwnLoss(loss: Loss, track: Track): boolean {
  return track.kind === "cpu" && loss.machine === track.machine && (loss.cpu ?? track.number) === track.number;
}

/** The loss to tell of when pointing at `span` on a row: its own before any other of its machine. */
export function lossAt(losses: Loss[], track: Track, span: Span): Loss | undefined {
  const near = losses.filter((loss) => loss.machine === track.machine && overlaps(loss, span));
  return near.find((loss) => isOwnLoss(loss, track)) ?? near[0];
}
