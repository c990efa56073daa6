// Paints the lines of a call chart.
import { LANE, type Calls, type Subject, type TermKind } from "../api/calls";
import type { Pattern } from "../api/types";
import { lanesOf, type ChartLine } from "../logic/charts";
import { formatCount } from "../logic/format";
import type { Bar } from "../logic/lanes";
import { xOf } from "../logic/span";
import type { State } from "../viewer/state";
import type { Viewer } from "../viewer/viewer";
import { inkOn, mix, parseColor, toCss, type Pixel } from "./color";
import type { Label } from "./labels";
import { FADING, type Brush } from "./palette";
import type { Raster } from "./raster";

// In CSS pixels.
const NARROWEST_PATTERN = 6;
const NARROWEST_LABEL = 24;
const NARROWEST_PARTED = 3;
const LEAST_GAP = 2;

type Shades = [light: string, dark: string];

/** A function's name picks one of several. Red and grey are kept for gaps and for mixtures. */
const COLORS: Record<Exclude<TermKind, "gap">, Shades[]> = {
  call: [
    ["#9cc3f5", "#2f5b94"],
    ["#8fd6c8", "#1f6a60"],
    ["#b9b0f2", "#544a9c"],
    ["#a6dba0", "#35693a"],
    ["#8fd3ee", "#1f6480"],
    ["#d5b0ea", "#70458c"],
    ["#c6de8e", "#56682a"],
    ["#b4c0fa", "#414fa3"],
  ],
  kernel: [
    ["#f7bd7c", "#8f5618"],
    ["#f3d374", "#7d6512"],
    ["#f5a982", "#964a24"],
    ["#e3c195", "#755833"],
  ],
  many: [["#98a4b8", "#66728a"]],
  pause: [["#cfd5df", "#454d5c"]],
  sleep: [["#3b3f8f", "#a9aef5"]],
  frequency: [["#c4e4ec", "#24505c"]],
};

function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 8;
}

export function shadeOf(kind: keyof typeof COLORS, name: string, isDark: boolean): Pixel {
  return parseColor(COLORS[kind][hashOf(name) % COLORS[kind].length]?.[isDark ? 1 : 0] ?? "");
}

export interface ChartBrush extends Brush {
  kind: TermKind;
  ground: Pixel;
}

/** `isMany` is for a bar of several spans. */
export function chartBrush(
  calls: Calls | null,
  { isDark, colors, highlight }: Pick<State, "isDark" | "colors" | "highlight">,
  subject: Subject,
  isMany: boolean,
): ChartBrush {
  const kind = calls?.legend.find((term) => term.id === subject.term)?.kind ?? "gap";
  const isCall = kind === "call" || kind === "kernel";
  const terms = [subject.term, kind, isCall && isMany ? "many" : kind];
  const isHighlighted = terms.some((term) => highlight === `chart-${term}`);
  const isFaded = highlight !== null && !isHighlighted;
  const full = kind === "gap" ? colors.loss : shadeOf(kind, subject.text, isDark);
  const fade = (color: Pixel) => (isFaded ? mix(color, colors.ground, FADING) : color);
  const pattern: Pattern = isMany && subject.text !== "" && kind !== "frequency" ? "bars" : "solid";
  return {
    kind,
    ground: colors.ground,
    // Pauses are pale, and would not stand out by the fading of the rest alone.
    color: isHighlighted && kind === "pause" ? colors.muted : fade(full),
    pattern,
    patternColor: fade(mix(full, colors.ground, 0.6)),
    height: 1,
    ink: toCss(kind === "frequency" || kind === "gap" ? colors.text : inkOn(full)),
    isHighlighted,
    isFaded,
  };
}

type Box = [left: number, right: number, top: number, bottom: number];

export function paintChartBar(raster: Raster, brush: ChartBrush, share: number | null, box: Box): void {
  const [left, right, lineTop, lineBottom] = box;
  const [top, bottom] = [lineTop + raster.line, lineBottom];
  if (brush.kind === "gap") {
    const isSliver = right - left <= LEAST_GAP * raster.line;
    raster.fill(left, right, top, bottom, brush.ground);
    raster.hatch(left, right, top, bottom, brush.color, 0.4, isSliver ? 0.85 : 0.15);
  } else if (brush.kind === "frequency") {
    // A mixture has no one height.
    const level = bottom - Math.max(raster.line, Math.round((bottom - top) * (share ?? 0.5)));
    raster.fill(left, right, level, bottom, brush.color);
    raster.fill(left, right, level, level + raster.line, mix(brush.color, inkOn(brush.color), brush.isFaded ? 0 : 0.3));
  } else {
    raster.fill(left, right, top, bottom, brush.color);
    if (right - left >= NARROWEST_PATTERN * raster.line) {
      raster.pattern(left, right, top, bottom, brush.pattern, brush.patternColor);
    }
  }
}

function wordsOf({ count, subject }: Bar, kind: TermKind): Pick<Label, "text" | "isWhole"> {
  if (count === 1 || kind === "frequency") return { text: subject.text };
  // The name comes first, since the end may be cut off.
  if (subject.text !== "") return { text: `${subject.text} (${count.toLocaleString("en-US")} times)` };
  return { text: formatCount(count, kind === "many" ? "call" : kind), isWhole: true };
}

/** Returns a function that paints one line between two heights, and gives its labels. */
export function chartPainter({ timeline, state, lanes, charts }: Viewer, raster: Raster) {
  const { view, axis, colors } = state;
  const brushes = [new Map<Subject, ChartBrush>(), new Map<Subject, ChartBrush>()] as const;
  const brushOf = ({ subject, count }: Bar) => {
    const known = brushes[count > 1 ? 1 : 0];
    const brush = known.get(subject) ?? chartBrush(timeline.calls, state, subject, count > 1);
    known.set(subject, brush);
    return brush;
  };
  const edges = (bar: Pick<Bar, "begin" | "end">, least = 1): [left: number, right: number] => {
    const left = Math.min(raster.width - least, Math.max(0, Math.round(xOf(view, raster.width, bar.begin))));
    return [left, Math.max(left + least, Math.min(raster.width, Math.round(xOf(view, raster.width, bar.end))))];
  };

  /** A thin line for as long as the thread is traced, which is all that a folded chart shows of its calls. */
  const paintExtent = (id: number, top: number, bottom: number) => {
    const thread = charts.threads[id];
    const [begin, end] = axis === "time" ? [thread?.begin, thread?.end] : [0, thread?.instructions];
    if (typeof begin !== "number" || typeof end !== "number" || end < view.begin || begin > view.end) return;
    const middle = (top + bottom) >> 1;
    raster.fill(
      ...edges({ begin, end }),
      middle - raster.line,
      middle + raster.line,
      mix(colors.accent, colors.band, 0.4),
    );
  };

  /** Over the calls. A bar of many pauses or gaps has running between them, and is left to the heading. */
  const paintStops = (thread: number, top: number, bottom: number) => {
    for (const bar of lanes.bars(axis, { thread, lane: LANE.pauses }, view)) {
      const [left, right] = edges(bar);
      if (bar.count === 1 && right - left > 1) raster.wash(left, right, top, bottom, colors.ground, 0.55);
    }
    for (const bar of lanes.bars(axis, { thread, lane: LANE.gaps }, view)) {
      const [left, right] = edges(bar);
      if (bar.count > 1 && right - left > NARROWEST_PATTERN * raster.line) continue;
      raster.hatch(left, right, top, bottom, brushOf(bar).color, 0.22, right - left <= 1 ? 0.4 : 0);
    }
  };

  return (line: ChartLine, y: number, top: number, bottom: number, ground: Pixel): Label[] => {
    const { thread, part } = line;
    const labels: Label[] = [];
    if (part === "heading") paintExtent(thread, top, bottom);
    for (const lane of lanesOf(line)) {
      for (const bar of lanes.bars(axis, { thread, lane }, view)) {
        const brush = brushOf(bar);
        const [left, right] = edges(bar, brush.kind === "gap" ? LEAST_GAP * raster.line : 1);
        // Two calls in turn of one function would look like one.
        const parting = typeof part === "number" && right - left >= NARROWEST_PARTED * raster.line ? 1 : 0;
        paintChartBar(raster, brush, bar.subject.height, [left, right - parting, top, bottom]);
        if (brush.isFaded || right - left < NARROWEST_LABEL * raster.ratio) continue;
        labels.push({
          ...wordsOf(bar, brush.kind),
          brush,
          ground,
          left: left / raster.ratio,
          right: right / raster.ratio,
          top: y,
        });
      }
    }
    if (typeof part === "number") paintStops(thread, top, bottom);
    return part === "core" ? clearOfSleeps(labels, lanes.bars(axis, { thread, lane: LANE.sleeps }, view)) : labels;
  };

  /** A frequency's label goes in the widest stretch of its bar that no sleep covers. */
  function clearOfSleeps(labels: Label[], sleeps: Bar[]): Label[] {
    const covered = sleeps.map((bar) => edges(bar).map((x) => x / raster.ratio));
    return labels.map((label) => {
      if ((label.brush as ChartBrush).kind === "sleep") return label;
      let [from, best] = [label.left, { left: label.left, right: label.left }];
      for (const [left = 0, right = 0] of [...covered, [label.right, label.right]]) {
        const to = Math.min(left, label.right);
        if (to - from > best.right - best.left) best = { left: from, right: to };
        from = Math.max(from, right);
      }
      return { ...label, ...best };
    });
  }
}
