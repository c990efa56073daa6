// Time, text, the URL and the order of rows.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Track } from "../src/api/types";
import { formatDuration, formatTime, ticks } from "../src/logic/format";
import { fromHash, toHash, type Bookmark, type Limits } from "../src/logic/hash";
import { Layout, ROW_HEIGHT, Screen } from "../src/logic/layout";
import { lossRanges } from "../src/logic/losses";
import { search } from "../src/logic/search";
import { keepFamilies, rankSections } from "../src/logic/sections";
import { confine, length, SHORTEST_VIEW, zoom } from "../src/logic/span";
import { seeded } from "./random";

const bounds = { begin: 0, end: 4e9 };
const limits: Limits = {
  bounds,
  instructions: { begin: 0, end: 1000 },
  axes: ["time", "instructions"],
  tracks: 10,
  groups: 3,
  threads: 2,
};

function track(kind: string, label = "", active = true): Track {
  return { kind, label, number: 0, pid: null, parent: null, machine: 0, active, begin: 0, end: 1 };
}

test("zooming keeps its anchor, and stops at the trace and at the closest zoom", () => {
  assert.deepEqual(zoom({ begin: 1000, end: 2000 }, 0.5, 0.2, bounds), { begin: 1100, end: 1600 });
  assert.deepEqual(zoom({ begin: 1000, end: 2000 }, 1e12, 0.9, bounds), bounds);
  assert.equal(length(zoom(bounds, 0, 0.5, bounds)), SHORTEST_VIEW);
  assert.deepEqual(confine({ begin: -50, end: 50 }, bounds), { begin: 0, end: 100 });
});

test("durations are short, and times exact", () => {
  assert.deepEqual([0, 999, 1500, 204_659_624, 999_999_999, 7.2e12].map(formatDuration), [
    "0 ns",
    "999 ns",
    "1.5 µs",
    "204.7 ms",
    "1 s",
    "7200 s",
  ]);
  assert.equal(formatTime(86_400_000_000_007), "86400.000\u202f000\u202f007 s");
  assert.equal(formatTime(1.25e9, 5e7), "1.25 s");
  assert.equal(formatTime(2e10, 1e10), "20 s");
});

test("ticks are in view and have distinct labels at any zoom", () => {
  const random = seeded(1);
  for (let i = 0; i < 500; i++) {
    const begin = random(10 ** random(14));
    const view = { begin, end: begin + SHORTEST_VIEW + random(10 ** random(14)) };
    const found = ticks(view, 1000);
    assert.ok(found.length >= 2 && found.every(({ time }) => view.begin <= time && time <= view.end));
    assert.equal(new Set(found.map(({ label }) => label)).size, found.length);
  }
});

test("a view survives the URL", () => {
  const bookmark: Bookmark = {
    axis: "instructions",
    view: { begin: 5, end: 900 },
    scroll: 36,
    picked: { track: 0, time: 0, isMark: true },
    pickedCall: { thread: 1, lane: 7, number: 0 },
    range: { begin: 10, end: 20, tracks: [2, 1] },
    cursor: 0,
    question: { track: 3, begin: 7, end: 2e9 },
    report: "io",
    pins: [9, 0],
    folded: new Set([4]),
    toggled: new Set([2]),
    levels: new Map([
      [1, 0],
      [0, 30],
    ]),
    showsEmpty: true,
    filters: { event: "a*,b", thread: "x y", cpu: "0", where: 'flags & O_CREAT and name == "#%2C+"' },
    tab: "events",
    theme: "dark",
  };
  assert.deepEqual(fromHash(`#${toHash(bookmark, limits)}`, limits), bookmark);
  assert.equal(toHash(fromHash("", limits), limits), "");
});

test("what is malformed in a hash, or not in the trace, is passed over", () => {
  for (const hash of [
    "view=5",
    "view=9,3",
    "view=a,b",
    "view=1e400,2",
    "pins=10,-1",
    "interval=10,5",
    "mark=1",
    "toggled=3",
    "%",
    "tab=x",
    "scroll=-1",
    "axis=x",
    "why=10,5",
    "why=1",
    "why=1,9,3",
    "report=x",
    "folded=10",
    "call=2,4,0",
    "call=0,4",
    "levels=2,5,0,-1,1",
  ]) {
    assert.deepEqual(fromHash(hash, limits), fromHash("", limits), hash);
  }
});

const kinds = ["cpu", "irq", ...Array<string>(40).fill("thread")];
const rows = {
  tracks: kinds.map((kind, id) => track(kind, "", id !== 4)),
  groups: [
    { title: "CPUs", tracks: [0] },
    { title: "Interrupts", tracks: [1] },
    { title: "quiet 1", tracks: [2] },
    { title: "busy 2", tracks: [3, 4, 5] },
    { title: "child 3", tracks: [6] },
    { title: "Kernel threads", tracks: [...kinds.keys()].slice(7) },
  ],
};
const sections = rankSections(rows, [7, 5, 2, 6]);

test("busy processes come first with their children, and the kernel's threads last", () => {
  assert.deepEqual(
    sections.map(({ id }) => id),
    [0, 1, 3, 2, 4, 5],
  );
  const [, , busy, , child] = sections;
  assert.ok(busy && child);
  const cycle = new Map([
    [child, 3],
    [busy, 6],
  ]);
  assert.deepEqual(
    keepFamilies(sections, cycle).map(({ id }) => id),
    [0, 1, 3, 4, 2, 5],
  );
});

test("folded and empty rows are left out until they are asked for", () => {
  const layout = new Layout(sections, new Set(), false);
  assert.deepEqual(
    layout.lines.map((line) => line.track),
    [null, 0, null, null, 3, 5, 2, 6, null],
  );
  assert.deepEqual([layout.indexOf(1), layout.indexOf(4)], [2, undefined]);
  assert.deepEqual([layout.neighbour(0, 1), layout.neighbour(0, -1), layout.neighbour(6, 1)], [3, null, null]);
  assert.equal(new Layout(sections, new Set([1, 5]), true).lines.length, kinds.length + 4);
});

test("any row can be scrolled to, clear of the pinned ones", () => {
  const layout = new Layout(sections, new Set([1, 5]), true);
  for (let id = 1; id < kinds.length; id++) {
    const screen = new Screen(layout, [0], new Screen(layout, [0], 200, 150).scrollTo(id), 150);
    const y = screen.yOf(id) ?? NaN;
    assert.ok(y >= screen.listTop && y + ROW_HEIGHT <= 150);
    assert.deepEqual([screen.lineAt(y)?.track, screen.lineAt(0)?.track], [id, 0]);
  }
});

test("search puts whole names first, and counts what it leaves out", () => {
  const timeline = {
    tracks: ["my-cat/12", "catalog/120", "Cat/7"].map((label) => track("thread", label)),
    event_names: ["allocate", "open"],
    calls: null,
  };
  const texts = (query: string) => search(timeline, query, 2).matches.map(({ text }) => text);
  assert.deepEqual(texts(" cat "), ["Cat/7", "catalog/120", "allocate"]);
  assert.deepEqual(texts("12"), ["my-cat/12", "catalog/120"]);
  assert.equal(search(timeline, "cat", 2).more, 1);
});

test("losses merge on the screen, and the briefest stays visible", () => {
  const losses = [
    [0, 10],
    [5, 30],
    [50, 50],
    [100, 100],
    [200, 300],
  ].map(([begin = 0, end = 0]) => ({ machine: 0, cpu: 0, begin, end, cause: "", damage: false }));
  assert.deepEqual(lossRanges(losses, { begin: 0, end: 100 }, 100, 2), [
    [0, 30],
    [50, 52],
    [98, 100],
  ]);
});
