// Paints one row. What is at least a pixel wide is a bar; the rest is stacked in its pixel's column.
import type { StateId } from "../api/types";
import { MOST_STATES, walk, type Stretch } from "../logic/row";
import type { Piece } from "../logic/rowCache";
import { length, type Span } from "../logic/span";
import type { Pixel } from "./color";
import type { Brush } from "./palette";
import type { Raster } from "./raster";
import type { Tint } from "./spans";

// In CSS pixels.
const ROW_MARGIN = 2;
const NARROWEST_PATTERN = 6;
const LEAST_HIGHLIGHT = 4;
const NARROWEST_LABEL = 12;
/** An interruption narrower than this does not break a label. */
const LABEL_BRIDGE = 3;
/** How many of the latest candidates for a label can still grow. */
const OPEN_SLOTS = 8;
/** A label is true of at least this share of what it spans. */
const LABEL_COVER = 0.75;
/** However brief a state, its column gets this share of the state's height. */
const LEAST_STACK = 0.4;

/** Room for a label, in device pixels. */
export interface LabelSlot {
  left: number;
  right: number;
  state: StateId;
  value: number;
  /** How much of it is in that state. */
  covered: number;
}

export function paintBar(raster: Raster, brush: Brush, left: number, right: number, top: number, bottom: number): void {
  const height = Math.max(raster.line, Math.round((bottom - top - 2 * ROW_MARGIN * raster.line) * brush.height));
  const barTop = top + ((bottom - top - height) >> 1);
  const barBottom = barTop + height;
  raster.fill(left, right, barTop, barBottom, brush.color);
  if (right - left >= NARROWEST_PATTERN * raster.line) {
    raster.pattern(left, right, barTop, barBottom, brush.pattern, brush.patternColor);
  }
}

/** A mark is a wedge; among others, where wedges would merge into a band, a short tick. */
function paintMarks(raster: Raster, brushes: Brush[], marks: Map<number, StateId>, top: number): void {
  const { line } = raster;
  const places = [...marks.keys()];
  places.forEach((x, i) => {
    const brush = brushes[marks.get(x) ?? 0];
    const room = Math.min(x - (places[i - 1] ?? -Infinity), (places[i + 1] ?? Infinity) - x);
    if (!brush) return;
    if (room >= 5 * line) raster.wedge(x, top + line, brush.color);
    else raster.fill(x, x + 1, top + line, top + (brush.isHighlighted ? 7 : 3) * line, brush.color);
  });
}

/** The states within one pixel's width. */
class Column {
  x = -1;
  /** Whether it holds more than the ends of bars. */
  hasSliver = false;
  private readonly shares = new Float32Array(MOST_STATES);
  private readonly heights = new Int32Array(MOST_STATES);
  /** In the order of the legend, so that neighbouring stacks line up. */
  private readonly states = new Uint8Array(MOST_STATES);
  private count = 0;

  add(state: StateId, share: number): void {
    const { states, shares } = this;
    if (shares[state] === 0) {
      let at = this.count++;
      for (; at > 0 && (states[at - 1] ?? 0) > state; at--) states[at] = states[at - 1] ?? 0;
      states[at] = state;
    }
    shares[state] = (shares[state] ?? 0) + Math.max(share, 1e-9);
  }

  flush(raster: Raster, brushes: Brush[], top: number, bottom: number): void {
    if (this.hasSliver) this.paint(raster, brushes, top, bottom);
    for (let i = 0; i < this.count; i++) this.shares[this.states[i] ?? 0] = 0;
    this.count = 0;
    this.hasSliver = false;
  }

  private paint(raster: Raster, brushes: Brush[], top: number, bottom: number): void {
    const { states, shares, heights, count, x } = this;
    const room = bottom - top - 2 * ROW_MARGIN * raster.line;
    let total = 0;
    let tallest = 0;
    let tallestHeight = 0;
    let largest = 0;
    for (let i = 0; i < count; i++) {
      const state = states[i] ?? 0;
      const brush = brushes[state];
      if (!brush) return;
      const least = brush.isHighlighted ? LEAST_HIGHLIGHT * raster.line : 1;
      total += heights[i] = Math.max(least, Math.round((shares[state] ?? 0) * brush.height * room));
      if (brush.height > tallestHeight) {
        tallest = i;
        tallestHeight = brush.height;
      }
      if ((heights[i] ?? 0) > (heights[largest] ?? 0)) largest = i;
    }
    const shortfall = Math.max(0, Math.round(LEAST_STACK * tallestHeight * room) - total);
    heights[tallest] = (heights[tallest] ?? 0) + shortfall;
    const excess = Math.max(0, Math.min(total - room, (heights[largest] ?? 0) - 1));
    heights[largest] = (heights[largest] ?? 0) - excess;
    for (let i = 0, y = top + ((bottom - top - total - shortfall + excess) >> 1); i < count; i++) {
      raster.fill(x, x + 1, y, (y += heights[i] ?? 0), brushes[states[i] ?? 0]?.color ?? 0);
    }
  }
}

const column = new Column();

/** Paints between `top` and `bottom`, and returns where labels could go. */
export function paintRow(
  raster: Raster,
  brushes: Brush[],
  ground: Pixel,
  pieces: Piece[],
  view: Span,
  top: number,
  bottom: number,
  tint?: Tint,
): LabelSlot[] {
  const scale = raster.width / length(view);
  const slots: LabelSlot[] = [];
  const marks = new Map<number, StateId>();
  let lastBar = { state: -1, left: 0, right: 0 };

  const enter = (x: number) => {
    if (x === column.x) return;
    column.flush(raster, brushes, top, bottom);
    column.x = x;
  };

  const addBar = (state: StateId, brush: Brush, from: number, to: number) => {
    const left = Math.round(from);
    const right = Math.round(to);
    paintBar(raster, brush, left, right, top, bottom);
    // Two threads in turn on a CPU are in the same state, and would look like one.
    const isRoomy = Math.min(right - left, lastBar.right - lastBar.left) >= 3 * raster.line;
    if (lastBar.state === state && lastBar.right === left && isRoomy)
      raster.fill(left, left + 1, top + 1, bottom - 1, ground);
    lastBar = { state, left, right };
    if (Math.floor(from) === column.x) column.add(state, column.x + 1 - from);
    enter(Math.floor(to));
    if (to > column.x) column.add(state, to - column.x);
  };

  const addMixture = ({ count, states, shares }: Stretch, from: number, to: number) => {
    for (let x = Math.min(Math.floor(from), raster.width - 1); x < to || x <= from; x++) {
      enter(x);
      const width = Math.max(0, Math.min(to, x + 1) - Math.max(from, x));
      for (let k = 0; k < count; k++) {
        const state = states[k] ?? 0;
        const share = shares[k] ?? 0;
        if (share > 0) {
          column.add(state, share * width);
          column.hasSliver = true;
        } else if (!marks.has(x) || brushes[state]?.isHighlighted) marks.set(x, state);
      }
    }
  };

  const addSlot = (state: StateId, value: number, left: number, right: number, share: number) => {
    const covered = (right - left) * share;
    const bridge = LABEL_BRIDGE * raster.ratio;
    for (
      let i = slots.length - 1, slot;
      (slot = slots[i]) && left - slot.right < bridge && i > slots.length - OPEN_SLOTS;
      i--
    ) {
      if (slot.state !== state || slot.value !== value) continue;
      slot.right = right;
      slot.covered += covered;
      slots.length = i + 1;
      return;
    }
    // In a dense row most candidates come to nothing, and keeping them would fill the heap.
    const stale = slots[slots.length - OPEN_SLOTS];
    if (stale && stale.covered < NARROWEST_LABEL) {
      for (let i = slots.length - OPEN_SLOTS; i < slots.length; i++) slots[i] = slots[i + 1] ?? stale;
      stale.state = state;
      stale.value = value;
      stale.left = left;
      stale.right = right;
      stale.covered = covered;
    } else {
      slots.push({ state, value, left, right, covered });
    }
  };

  for (const piece of pieces) {
    walk(piece.row, piece, (stretch) => {
      if (stretch.begin < stretch.end && (stretch.end <= piece.begin || stretch.begin >= piece.end)) return;
      const from = (Math.max(stretch.begin, piece.begin) - view.begin) * scale;
      const to = (Math.min(stretch.end, piece.end) - view.begin) * scale;
      const state = stretch.states[0] ?? 0;
      const share = stretch.shares[0] ?? 0;
      const brush = brushes[state];
      if (brush && stretch.count === 1 && share === 1 && to - from >= 1)
        addBar(state, tint?.(state, stretch.value) ?? brush, from, to);
      else addMixture(stretch, from, to);
      if (stretch.value >= 0 && share > 0) addSlot(state, stretch.value, from, to, share);
    });
  }
  enter(-1);
  paintMarks(raster, brushes, marks, top);
  return slots.filter(
    ({ left, right, covered }) => covered >= Math.max(NARROWEST_LABEL * raster.ratio, LABEL_COVER * (right - left)),
  );
}
