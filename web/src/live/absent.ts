// Pins and folds whose rows a frame lacks. A thread that has ended is only in held frames, and one that has slept
// since before the spool begins is only in moving ones.
import type { Timeline, TrackId } from "../api/types";
import { isFolded } from "../logic/layout";
import { nameOf, type Succession } from "../logic/succession";
import type { State } from "../viewer/state";

function fullName(timeline: Timeline, id: TrackId): string {
  const track = timeline.tracks[id];
  return track ? `${nameOf(timeline, track)} ${track.label}` : "";
}

export class Absent {
  private readonly pins = new Set<string>();
  /** By a group's title, whether it is folded. */
  private readonly folds = new Map<string, boolean>();

  /** Notes what `next` has lost of `old`, and gives back to it what was lost before. */
  exchange(old: State, next: State, link: Succession): State {
    const { timeline, sections } = next.frame;
    const ids = this.pins.size > 0 ? [...timeline.tracks.keys()] : [];
    const pins = new Set([...next.pins, ...ids.filter((id) => this.pins.delete(fullName(timeline, id)))]);
    const toggled = new Set(next.toggled);
    for (const { id, title, startsFolded } of sections) {
      if (this.folds.get(title) === !startsFolded) toggled.add(id);
      this.folds.delete(title);
    }
    for (const id of old.pins) if (!link.tracks.has(id)) this.pins.add(fullName(old.frame.timeline, id));
    for (const section of old.frame.sections) {
      if (old.toggled.has(section.id) && !sections.some(({ title }) => title === section.title))
        this.folds.set(section.title, isFolded(section, old.toggled));
    }
    return { ...next, pins: [...pins], toggled };
  }
}
