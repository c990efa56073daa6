// Loading a frame, out of sight, until it can be painted at once.
import type { Client } from "../api/client";
import { MOST_TRACKS, plan } from "../logic/rowLoader";
import { loadSections, rankSections } from "../logic/sections";
import { length } from "../logic/span";
import { keepOrder, seniorities, succession, type Succession } from "../logic/succession";
import { Frame, OVERVIEW_BUCKETS } from "../viewer/frame";
import { layoutOf, ROWS_AHEAD, screenOf, type Viewer } from "../viewer/viewer";
import { carry } from "./carry";

export async function loadFirst(client: Client, isMoving: boolean): Promise<Frame> {
  const [timeline, overview] = await Promise.all([client.timeline(), client.overview(OVERVIEW_BUCKETS)]);
  const sections = isMoving ? rankSections(timeline, []) : await loadSections(client, timeline);
  return new Frame(client, timeline, sections, { isMoving, overview, keys: [...timeline.tracks.keys()] });
}

/** The frame to come after the one on screen, with the rows that will be in sight. */
export async function loadNext(viewer: Viewer, client: Client, isMoving: boolean): Promise<[Frame, Succession]> {
  const old = viewer.state.frame;
  const [timeline, overview] = await Promise.all([client.timeline(), client.overview(OVERVIEW_BUCKETS)]);
  const link = succession(old.timeline, timeline);
  const sections = keepOrder(old.sections, rankSections(timeline, []), link);
  const keys = seniorities(old.live?.keys ?? [], timeline.tracks.length, link);
  const frame = new Frame(client, timeline, sections, { isMoving, overview, keys });
  if (viewer.state.frame !== old) return [frame, link];

  const state = carry(viewer, frame, link);
  const screen = screenOf(state, layoutOf(state));
  const tracks = [...new Set([...screen.tracksBetween(0, state.height), ...screen.tracksNearby(ROWS_AHEAD)])];
  if (tracks.length > 0 && state.width > 0) {
    const span = plan(state.view, state.width, frame.limits.bounds);
    const rows = await client.rows(tracks.slice(0, MOST_TRACKS), span.begin, span.end, length(span) / span.step);
    for (const row of rows) frame.cache.add(row, span);
  }
  return [frame, link];
}
