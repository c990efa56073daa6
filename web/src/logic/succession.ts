// Finding the rows and the times of one frame of a live source in the next, where all ids are new.
import type { Timeline, Track, TrackId } from "../api/types";
import type { Section } from "./sections";
import { overlaps, shift } from "./span";

type Rows = Pick<Timeline, "origin_ns" | "tracks">;

export interface Succession {
  /** To be added to a time of the old frame. */
  offset: number;
  /** By a track's old id, its new one. */
  tracks: ReadonlyMap<TrackId, TrackId>;
}

export function nameOf({ tracks }: Rows, { kind, machine, number, parent }: Track): string {
  return `${kind} ${machine} ${number} ${tracks[parent ?? -1]?.number ?? ""}`;
}

export function succession(old: Rows, next: Rows): Succession {
  const offset = Number(BigInt(old.origin_ns) - BigInt(next.origin_ns));
  const namesakes = new Map<string, [TrackId, Track][]>();
  next.tracks.forEach((track, id) => {
    const name = nameOf(next, track);
    const others = namesakes.get(name) ?? [];
    others.push([id, track]);
    namesakes.set(name, others);
  });
  const [tracks, taken] = [new Map<TrackId, TrackId>(), new Set<TrackId>()];
  const isAlike = (a: Track, b: Track) => a.label === b.label;
  const isCoeval = (a: Track, b: Track) => overlaps(shift(a, offset), b);
  // A thread can be renamed, and its number used again, so the surest pairs are made first.
  for (const tests of [[isAlike, isCoeval], [isAlike], [isCoeval], []]) {
    old.tracks.forEach((track, id) => {
      if (tracks.has(id)) return;
      const found = namesakes
        .get(nameOf(old, track))
        ?.find(([other, it]) => !taken.has(other) && tests.every((test) => test(track, it)));
      if (!found) return;
      tracks.set(id, found[0]);
      taken.add(found[0]);
    });
  }
  return { offset, tracks };
}

/** Those of `ids` that the next frame has, by their new ids. */
export function survivors({ tracks }: Succession, ids: Iterable<TrackId>): TrackId[] {
  return [...ids].flatMap((id) => tracks.get(id) ?? []);
}

/** By the id of each new section, the old one. A process's title changes with its name, so its threads count too. */
export function forerunners(old: Section[], next: Section[], { tracks }: Succession): Map<number, Section> {
  const byTitle = new Map(old.map((section) => [section.title, section]));
  const byTrack = new Map(old.flatMap((section) => section.tracks.map((id) => [tracks.get(id), section] as const)));
  const found = new Map<number, Section>();
  for (const { id, title, role, tracks } of next) {
    const section = byTitle.get(title) ?? (role === "process" ? byTrack.get(tracks[0] ?? -1) : undefined);
    if (section?.role === role) found.set(id, section);
  }
  return found;
}

/** Numbers the tracks in the order in which they first appeared. `old` has the numbers of the last frame. */
export function seniorities(old: readonly number[], count: number, { tracks }: Succession): number[] {
  const known = new Map([...tracks].map(([from, to]) => [to, old[from]]));
  let last = old.reduce((most, it) => Math.max(most, it), -1);
  return Array.from({ length: count }, (_, id) => known.get(id) ?? ++last);
}

/** Processes and threads stay in the order that they had, and new ones come after them. */
export function keepOrder(old: Section[], next: Section[], link: Succession): Section[] {
  const before = forerunners(old, next, link);
  const places = new Map(old.map((section, place) => [section.id, place]));
  const rankOf = ({ id, role }: Section) =>
    ({ resources: -1, process: places.get(before.get(id)?.id ?? -1) ?? old.length, kernel: old.length + 1 })[role];
  const listed = old.flatMap((section) => section.tracks);
  const rows = new Map(survivors(link, listed).map((id, row) => [id, row]));
  const inOrder = (ids: TrackId[]) => [...ids].sort((a, b) => (rows.get(a) ?? rows.size) - (rows.get(b) ?? rows.size));
  return next
    .map((it) =>
      it.role === "resources" ? it : { ...it, tracks: inOrder(it.tracks), activeTracks: inOrder(it.activeTracks) },
    )
    .sort((a, b) => rankOf(a) - rankOf(b));
}
