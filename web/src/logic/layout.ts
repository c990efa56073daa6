// Which rows are listed, and where they are on the screen.
import type { Axis, LaneId } from "../api/calls";
import type { TrackId } from "../api/types";
import { lanesOf, type ChartLine, type Charts, type Levels } from "./charts";
import type { SpanRows } from "./nesting";
import type { Section } from "./sections";
import { clamp } from "./span";

/** Rows and headings are equally high, so that finding one among 100,000 is a division. */
export const ROW_HEIGHT = 18;
const PINNED_GAP = 3;
/** Pinned rows take at most this share of the height. */
const PINNED_SHARE = 0.6;

export interface Line {
  /** `null` for a pinned row, and for a chart's line. */
  section: Section | null;
  /** `null` for the section's heading, and for a chart's line. */
  track: TrackId | null;
  chart?: ChartLine;
}

export function holdsLane({ chart }: Line, { thread, lane }: LaneId): boolean {
  return chart?.thread === thread && lanesOf(chart).includes(lane);
}

/** `toggled` holds the sections that the user has folded or unfolded. */
export function isFolded(section: Section, toggled: ReadonlySet<number>): boolean {
  return section.hasHeading && section.startsFolded !== toggled.has(section.id);
}

export class Layout {
  readonly lines: Line[] = [];
  private readonly indexes = new Map<TrackId, number>();

  /** States have no place along a count of instructions, so only the charts are listed there. */
  constructor(
    sections: Section[],
    toggled: ReadonlySet<number>,
    showsEmpty: boolean,
    calls?: { charts: Charts; axis: Axis; levels: Levels },
    spans?: { rows: SpanRows; folded: ReadonlySet<TrackId> },
  ) {
    const addCharts = (track: TrackId | null) => {
      const lines = calls?.charts.under(track, calls.axis).flatMap((id) => calls.charts.lines(id, calls.levels));
      for (const chart of lines ?? []) this.lines.push({ section: null, track: null, chart });
    };
    addCharts(null);
    for (const section of calls?.axis === "instructions" ? [] : sections) {
      const tracks = showsEmpty ? section.tracks : section.activeTracks;
      if (tracks.length === 0) continue;
      if (section.hasHeading) this.lines.push({ section, track: null });
      const folded = isFolded(section, toggled);
      for (const track of tracks) {
        if (!folded) this.lines.push({ section, track });
        this.indexes.set(track, this.lines.length - 1);
        for (const row of spans?.rows.get(track) ?? []) {
          if (!folded && !spans?.folded.has(track)) this.lines.push({ section, track: row });
          this.indexes.set(row, this.lines.length - 1);
        }
        if (!folded) addCharts(track);
      }
    }
  }

  /** The index of a track's line, or of its heading or its thread while it is folded away. */
  indexOf(track: TrackId): number | undefined {
    return this.indexes.get(track);
  }

  /** The next track above (-1) or below (1). */
  neighbour(track: TrackId | null, direction: 1 | -1): TrackId | null {
    for (let i = (this.indexOf(track ?? -1) ?? -direction) + direction; ; i += direction) {
      const line = this.lines[i];
      if (line?.track !== null) return line?.track ?? null;
    }
  }
}

export interface PlacedLine extends Line {
  y: number;
}

/** What is in sight: pinned rows (which have no section), and below them a window on the list. */
export class Screen {
  readonly pinned: PlacedLine[];
  readonly listed: PlacedLine[];
  readonly listTop: number;
  readonly contentHeight: number;
  readonly scroll: number;

  constructor(
    private readonly layout: Layout,
    pins: readonly TrackId[],
    scroll: number,
    readonly height: number,
  ) {
    const fitting = pins.slice(0, Math.floor((height * PINNED_SHARE) / ROW_HEIGHT));
    this.pinned = fitting.map((track, i) => ({ section: null, track, y: i * ROW_HEIGHT }));
    this.listTop = fitting.length && fitting.length * ROW_HEIGHT + PINNED_GAP;
    this.contentHeight = this.listTop + layout.lines.length * ROW_HEIGHT;
    this.scroll = clamp(scroll, 0, this.contentHeight - height);
    const first = Math.floor(this.scroll / ROW_HEIGHT);
    const end = Math.ceil((this.scroll + height - this.listTop) / ROW_HEIGHT);
    this.listed = layout.lines.slice(first, end).map((line, i) => ({ ...line, y: this.yOfIndex(first + i) }));
  }

  lineAt(y: number): PlacedLine | undefined {
    return (y < this.listTop ? this.pinned : this.listed).find((line) => line.y <= y && y < line.y + ROW_HEIGHT);
  }

  /** The top of a track's row, which may be out of sight. */
  yOf(track: TrackId): number | undefined {
    const pinned = this.pinned.find((line) => line.track === track);
    const index = this.layout.indexOf(track);
    if (pinned || index === undefined) return pinned?.y;
    return Math.max(this.yOfIndex(index), this.listTop - ROW_HEIGHT / 2);
  }

  /** The tracks in sight that touch the band from `top` to `bottom`. */
  tracksBetween(top: number, bottom: number): TrackId[] {
    const lines = bottom < this.listTop ? this.pinned : [...this.pinned, ...this.listed];
    const touched = lines.filter((line) => line.y <= bottom && top < line.y + ROW_HEIGHT);
    return [...new Set(touched.flatMap((line) => line.track ?? []))];
  }

  /** Those in sight or near it. A chart's gaps and pauses are painted across all its lines. */
  lanesNearby(count: number): LaneId[] {
    const lanes = new Map<string, LaneId>();
    for (const { thread, part } of this.linesNearby(count).flatMap((line) => line.chart ?? [])) {
      for (const lane of [...lanesOf({ thread, part }), ...lanesOf({ thread, part: "heading" })])
        lanes.set(`${thread} ${lane}`, { thread, lane });
    }
    return [...lanes.values()];
  }

  /** The tracks just out of sight, worth loading ahead of a scroll. */
  tracksNearby(count: number): TrackId[] {
    return this.linesNearby(count).flatMap((line) => line.track ?? []);
  }

  private linesNearby(count: number): Line[] {
    const first = Math.floor(this.scroll / ROW_HEIGHT);
    return this.layout.lines.slice(Math.max(0, first - count), first + this.listed.length + count);
  }

  /** The scroll position that shows a track: unchanged if it is in sight, else the nearest or the centred one. */
  scrollTo(track: TrackId): number {
    const isPinned = this.pinned.some((line) => line.track === track);
    return this.scrollToIndex(isPinned ? -1 : (this.layout.indexOf(track) ?? -1));
  }

  scrollToLane(id: LaneId): number {
    return this.scrollToIndex(this.layout.lines.findIndex((line) => holdsLane(line, id)));
  }

  private scrollToIndex(index: number): number {
    if (index < 0) return this.scroll;
    const top = index * ROW_HEIGHT;
    const room = this.height - this.listTop - ROW_HEIGHT;
    const nearest = clamp(this.scroll, top - room, top);
    return Math.abs(nearest - this.scroll) > room / 2 ? Math.max(0, Math.round(top - room / 2)) : nearest;
  }

  private yOfIndex(index: number): number {
    return this.listTop + index * ROW_HEIGHT - this.scroll;
  }
}
