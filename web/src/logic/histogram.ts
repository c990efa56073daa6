// Histograms of durations, along an axis on which each bin is equally wide.
import type { Bin } from "../api/reports";

/** A lone slow case among thousands is what one looks for, so it keeps this share of the height. */
const LEAST_HEIGHT = 0.08;

export interface HistogramBar extends Bin {
  /** Its index along the axis. */
  slot: number;
  /** As a share of the tallest. */
  height: number;
}

/** Those that are not empty. `axis` holds the same bins, and perhaps more on each side. */
export function barsOf(bins: Bin[], axis: Bin[]): HistogramBar[] {
  const first = axis.findIndex((bin) => bin.from === bins[0]?.from);
  const most = Math.max(...bins.map((bin) => bin.count));
  const bars = bins.map((bin, i) => ({ ...bin, slot: first + i, height: Math.max(LEAST_HEIGHT, bin.count / most) }));
  return bars.filter((bar) => bar.count > 0);
}

/** The powers of ten within the axis, or its ends if there are too few, each with its share of the way across. */
export function marksOf(axis: Bin[]): { ns: number; at: number }[] {
  const placeOf = (ns: number) => {
    const slot = axis.findIndex((bin) => ns <= bin.to);
    return (slot + Math.log2(ns / (axis[slot]?.to ?? ns)) + 1) / axis.length;
  };
  const [from = 0, to = 0] = [axis[0]?.from, axis.at(-1)?.to];
  const powers = Array.from({ length: 19 }, (_, i) => 10 ** i).filter((ns) => from <= ns && ns <= to);
  const stride = Math.ceil(powers.length / 7);
  if (powers.length >= 2) return powers.filter((_, i) => i % stride === 0).map((ns) => ({ ns, at: placeOf(ns) }));
  return [
    { ns: from, at: 0 },
    { ns: to, at: 1 },
  ];
}
