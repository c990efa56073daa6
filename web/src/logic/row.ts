// Reading a row, whether the server sent its intervals or its buckets.
import type { ExactRow, Row, StateId, StateInfo } from "../api/types";
import type { Span } from "./span";

/** A stretch of a row that looks the same throughout. It is lent: the next one overwrites it. */
export interface Stretch extends Span {
  value: number;
  /** How many entries of `states` and `shares` are in use. The first is the one that `value` belongs to. */
  count: number;
  states: Uint8Array;
  /** From 0, for a mark, to 1. */
  shares: Float32Array;
}

export const MOST_STATES = 256;

const lent: Stretch = {
  begin: 0,
  end: 0,
  value: -1,
  count: 0,
  states: new Uint8Array(MOST_STATES),
  shares: new Float32Array(MOST_STATES),
};

export function isExact(row: Row): row is ExactRow {
  return "times" in row;
}

/** Visits in order the stretches that touch `span`. */
export function walk(row: Row, span: Span, visit: (stretch: Stretch) => void): void {
  if (isExact(row)) {
    for (let i = 0; i < row.states.length; i++) {
      lent.begin = row.times[i] ?? 0;
      lent.end = row.times[i + 1] ?? 0;
      if (lent.begin > span.end) return;
      if (lent.end < span.begin) continue;
      lent.value = row.values[i] ?? -1;
      lent.count = 1;
      lent.states[0] = row.states[i] ?? 0;
      lent.shares[0] = lent.end > lent.begin ? 1 : 0;
      visit(lent);
    }
    return;
  }
  const { buckets, step } = row;
  for (let i = 0, time = row.start; i < buckets.length && time <= span.end;) {
    const count = buckets[i + 2] ?? 0;
    lent.begin = time;
    lent.end = time += (buckets[i] ?? 0) * step;
    if (count > 0 && time >= span.begin) {
      lent.value = buckets[i + 1] ?? -1;
      lent.count = count;
      for (let k = 0; k < count; k++) {
        lent.states[k] = buckets[i + 3 + 2 * k] ?? 0;
        lent.shares[k] = (buckets[i + 4 + 2 * k] ?? 0) / 255;
      }
      visit(lent);
    }
    i += 3 + 2 * count;
  }
}

/** The same row in typed arrays, with their size in bytes. */
export function pack(row: Row): { row: Row; bytes: number } {
  if (!isExact(row)) return { row: { ...row, buckets: new Int32Array(row.buckets) }, bytes: 4 * row.buckets.length };
  const [times, states, values] = [
    new Float64Array(row.times),
    new Uint8Array(row.states),
    new Float64Array(row.values),
  ];
  return { row: { track: row.track, times, states, values }, bytes: 17 * times.length };
}

export interface Aim {
  time: number;
  /** How far from `time` a mark is still meant. */
  slack: number;
  /** Where intervals are too dense to tell apart, the states under the pointer, largest share first. */
  mix: [StateId, number][];
}

/** What a pointer at `time` means: a sliver or a mark within `reach` wins over a wide interval that is no taller. */
export function aim(row: Row | undefined, time: number, reach: number, states: StateInfo[]): Aim {
  const result: Aim = { time: Math.floor(time), slack: 0, mix: [] };
  if (!row) return result;
  if (!isExact(row)) {
    walk(row, { begin: time, end: time }, (stretch) => {
      const all = Array.from({ length: stretch.count }, (_, k): [StateId, number] => [
        stretch.states[k] ?? 0,
        stretch.shares[k] ?? 0,
      ]);
      result.mix = all.length > 1 ? all.sort((a, b) => b[1] - a[1]) : [];
      result.slack = all.some(([, share]) => share === 0) ? Math.ceil(row.step) : 0;
    });
    return result;
  }
  let best = -Infinity;
  walk(row, { begin: time - reach, end: time + reach }, ({ begin, end, states: [state = 0] }) => {
    const isSliver = end - begin < reach;
    if (!isSliver && !(begin <= time && time < end)) return;
    const nearness = 1 - Math.max(0, begin - time, time - end) / (2 * reach);
    const score = (states[state]?.height ?? 0) + (isSliver ? nearness : 0);
    if (score <= best) return;
    best = score;
    result.time = isSliver ? begin : Math.floor(time);
    result.slack = begin === end ? 1 : 0;
  });
  return result;
}
