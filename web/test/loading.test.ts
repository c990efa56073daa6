// The row cache, its loader and the pages of events.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import type { EventQuery } from "../src/api/client";
import type { Row, TraceEvent } from "../src/api/types";
import { readPage, type Page, type Place } from "../src/logic/eventPages";
import { RowCache } from "../src/logic/rowCache";
import { plan, rowLoader } from "../src/logic/rowLoader";
import { length } from "../src/logic/span";
import { seeded } from "./random";

const bounds = { begin: 0, end: 1e12 };
const bucketed = (track: number, step: number): Row => ({
  track,
  start: 0,
  step,
  buckets: Array<number>(1000).fill(0),
});

test("the cache keeps within its budget, and keeps the rows in use", () => {
  const cache = new RowCache(50_000);
  const random = seeded(2);
  cache.add(bucketed(0, 1), bounds);
  for (let i = 0; i < 2000; i++) {
    cache.add(bucketed(1 + random(30), 1), { begin: 0, end: 1 + random(1000) });
    cache.trim(new Set([0]));
    assert.ok(cache.bytes > 0 && cache.bytes <= 50_000);
  }
  assert.ok(cache.has(0, bounds, 1));
});

test("a wide, coarse row fills in around a narrow, fine one", () => {
  const cache = new RowCache();
  cache.add(bucketed(0, 64), { begin: 0, end: 1000 });
  cache.add(bucketed(0, 1), { begin: 400, end: 500 });
  const pieces = cache
    .pieces(0, { begin: 300, end: 600 })
    .map(({ begin, end, row }) => [begin, end, "step" in row && row.step]);
  assert.deepEqual(pieces, [
    [300, 400, 64],
    [400, 500, 1],
    [500, 600, 64],
  ]);
  assert.deepEqual(
    [1, 64].map((step) => cache.has(0, { begin: 300, end: 600 }, step)),
    [false, true],
  );
});

test("a request covers its view with a number of buckets that the server allows", () => {
  const random = seeded(3);
  for (let i = 0; i < 1000; i++) {
    const begin = random(5e11) + 0.5;
    const view = { begin, end: begin + 20 + random(10 ** random(12)) };
    const span = plan(view, 1 + random(8000), bounds);
    const buckets = length(span) / span.step;
    assert.ok(span.begin <= view.begin && view.end <= span.end);
    assert.ok(Number.isInteger(buckets) && buckets >= 1 && buckets <= 8192);
  }
});

test("of the views that pass during a request, only the last is loaded", async () => {
  const asked: number[] = [];
  const rows = async (tracks: number[], begin: number) => {
    asked.push(Math.round(begin / 1e6));
    await Promise.resolve();
    return tracks.map((track) => bucketed(track, 1));
  };
  const need = rowLoader({ rows }, new RowCache(), bounds, (error) => assert.equal(error, undefined));
  const at = (ms: number) =>
    need({ view: { begin: ms * 1e6, end: ms * 1e6 + 500 }, width: 1000, tracks: [1], nearby: [] });
  assert.deepEqual([1, 2, 3, 4].map(at), [false, false, false, false]);
  await setImmediate();
  assert.equal(at(4), true);
  assert.deepEqual(asked, [1, 4]);
});

test("paging either way gives each event once, though times tie and the server stops early", async () => {
  const times = [0, 0, 0, 5, 7, 7, 7, 7, 7, 7, 7, 9, 9, 12];
  const all = times.map((time, i) => ({ time, name: String(i) }) as TraceEvent);
  const request = ({ time, skip, direction, limit }: EventQuery) => {
    const from = times.filter((other) => other < time).length + skip;
    const count = Math.min(limit, 2);
    const to = direction === "after" ? Math.min(all.length, from + count) : Math.max(0, from - count);
    const reached = times[to] ?? 13;
    const events = all.slice(Math.min(from, to), Math.max(from, to));
    return Promise.resolve({
      events,
      reached,
      skip: to - times.filter((other) => other < reached).length,
      done: to % all.length === 0,
      hints: [],
    });
  };
  const turn = async (start: Place, way: "earlier" | "later") => {
    const pages: Page[] = [];
    for (let place: Place | null | undefined = start; place; place = pages.at(-1)?.[way]) {
      for await (const page of readPage(request, place, 5)) if (page.searching === null) pages.push(page);
    }
    return pages.map((page) => page.events);
  };
  assert.deepEqual(await turn({ time: 0, skip: 0, direction: "after" }, "later"), [
    all.slice(0, 5),
    all.slice(5, 10),
    all.slice(10),
  ]);
  assert.deepEqual((await turn({ time: 9, skip: 1, direction: "after" }, "earlier")).reverse().flat(), all);
});
