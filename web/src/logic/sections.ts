// The order of the groups of rows, and which start folded.
import type { Client } from "../api/client";
import type { Group, Timeline, TrackId } from "../api/types";
import { spanRows } from "./nesting";

const KERNEL_THREADS = /(^|: )Kernel threads$/;
const FOLDED_KINDS = ["irq", "softirq", "trap"];
/** Up to this many rows fit a screen, and nothing starts folded. */
const FEW_ROWS = 30;
/** Each costs a request, and only the first screens gain by it. */
const MOST_PARENTS = 48;

type Rows = Pick<Timeline, "groups" | "tracks">;

/** Its tracks leave out the rows of spans, which go wherever their thread goes. */
export interface Section extends Group {
  /** Its index in `Timeline.groups`. */
  id: number;
  role: "resources" | "process" | "kernel";
  activeTracks: TrackId[];
  /** A process of one thread needs no heading. */
  hasHeading: boolean;
  startsFolded: boolean;
}

/** Resources, then processes by their place in `busiest`, then the kernel's threads. */
export function rankSections({ groups, tracks }: Rows, busiest: TrackId[]): Section[] {
  const ranks = new Map(busiest.map((track, rank) => [track, rank]));
  const spans = spanRows({ groups, tracks });
  const isCrowded = tracks.filter((track) => track.active && track.parent === null).length > FEW_ROWS;
  const ranked = groups.map(({ title, tracks: all }, id) => {
    const group = { title, tracks: all.filter((track) => tracks[track]?.parent === null) };
    const kind = tracks[group.tracks[0] ?? -1]?.kind ?? "";
    const role = kind !== "thread" ? "resources" : KERNEL_THREADS.test(group.title) ? "kernel" : "process";
    const section: Section = {
      ...group,
      id,
      role,
      activeTracks: group.tracks.filter((track) => spans.has(track) || tracks[track]?.active),
      hasHeading: role !== "process" || group.tracks.length > 1,
      startsFolded: isCrowded && (role === "kernel" || FOLDED_KINDS.includes(kind)),
    };
    const best = group.tracks.reduce((rank, track) => Math.min(rank, ranks.get(track) ?? rank), ranks.size);
    return { section, rank: { resources: -1, process: best, kernel: ranks.size + 1 }[role] };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ section }) => section);
}

/** Moves each process up to follow a busier one that made it. `parents` maps a process to the thread that forked it. */
export function keepFamilies(sections: Section[], parents: ReadonlyMap<Section, TrackId>): Section[] {
  const placed = new Set<Section>();
  const place = (section: Section) => {
    if (placed.has(section)) return;
    placed.add(section);
    if (section.role !== "process") return;
    for (const [child, parent] of parents) if (section.tracks.includes(parent)) place(child);
  };
  sections.forEach(place);
  return [...placed];
}

export async function loadSections(client: Client, timeline: Timeline): Promise<Section[]> {
  const { rows } = await client.summary(0, timeline.duration + 1, []);
  const sections = rankSections(
    timeline,
    rows.map((row) => row.track),
  );
  const firstOf = (section: Section) => section.tracks[0] ?? -1;
  const newborn = sections.filter((section) => section.role === "process" && timeline.tracks[firstOf(section)]?.begin);
  // The waker of a new thread's first interval is the thread that forked it.
  const parents = newborn.slice(0, MOST_PARENTS).map(async (section) => {
    const birth = await client.interval({ track: firstOf(section), index: 0 });
    return [section, birth?.waker?.track ?? -1] as const;
  });
  return keepFamilies(sections, new Map(await Promise.all(parents)));
}
