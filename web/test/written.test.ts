// The page on traces written here, each with one difficulty.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { CACHE_BYTES } from "../src/logic/rowCache";
import { settle } from "./browser";
import { Driver, newTab, scratch, serve } from "./harness";
import { logLine, run, writeTrace, type Packet } from "./trace";

const WORKER = { name: "worker", tid: 100 };
const packet = (events: Buffer[]): Packet[] => [{ begin: 0, end: 1e9, events }];
const serveTrace = (name: string, cpus: Packet[][]) => serve(writeTrace(join(scratch, name), cpus));

async function heapBytes(page: Page): Promise<number> {
  const devtools = await page.context().newCDPSession(page);
  for (let i = 0; i < 2; i++) await devtools.send("HeapProfiler.collectGarbage");
  const { usedSize, backingStorageSize } = await devtools.send("Runtime.getHeapUsage");
  return usedSize + backingStorageSize;
}

test("a thread named like markup is text everywhere", async (t) => {
  const name = "<img onerror=alert(1) src=x>";
  const ui = await Driver.open(t, await serveTrace("<i>markup", [packet(run({ name, tid: 7 }, 0, 1e9))]));
  const { page } = ui;
  const shows = async (selector: string) => {
    await page.locator(selector, { hasText: name }).first().waitFor();
    assert.equal(await page.locator("img, i, .facts b").count(), 0);
  };
  await shows(".line.row");
  await page.mouse.move(...(await ui.pointAt(name, 5e8)));
  await shows(".tooltip");
  await page.mouse.click(...(await ui.pointAt(name, 5e8)));
  await shows(".selection .event");
  await ui.drag(await ui.pointAt(name, 2e8), await ui.pointAt(name, 5e8));
  await shows(".range tbody");
  await page.keyboard.press("e");
  await shows(".event-table tbody");
  await page.getByRole("combobox").fill("onerror");
  await shows("[role=option]");
});

test("of 128 CPUs with events on two, the empty rows start hidden", async (t) => {
  const cpus = Array.from({ length: 128 }, (_, cpu) =>
    packet([3, 77].includes(cpu) ? run({ name: "worker", tid: 100 + cpu }, 0, 1e9) : []),
  );
  const ui = await Driver.open(t, await serveTrace("cpus", cpus));
  assert.deepEqual(await ui.rows(), ["CPU 3", "CPU 77", "worker/103", "worker/177"]);
  await ui.page.getByLabel("Show 126 empty rows").check();
  assert.deepEqual((await ui.rows()).slice(0, 4), ["CPU 0", "CPU 1", "CPU 2", "CPU 3"]);
});

test("a microsecond's run shows in a view of a second, and can be pointed at", async (t) => {
  const brief = { name: "brief", tid: 101 };
  const events = [...run(WORKER, 0, 1e8), ...run(brief, 5e8, 5e8 + 1000), ...run(WORKER, 9e8, 1e9)];
  const ui = await Driver.open(t, await serveTrace("brief", [packet(events)]));
  assert.ok(await ui.pixelsOf("brief", "mode-unknown"));
  await ui.page.mouse.move(...(await ui.pointAt("brief", 5e8)));
  assert.match(await ui.page.locator(".tooltip").innerText(), /Running.*\s+1 µs/);
});

test("a loss is hatched strongly on its CPU and lightly elsewhere, and is explained", async (t) => {
  const lossy = [
    { begin: 0, end: 3e8, events: run(WORKER, 0, 1e6) },
    { begin: 3e8, end: 7e8, events: run(WORKER, 6.9e8, 7e8), discarded: 12 },
    { begin: 7e8, end: 1e9, events: run(WORKER, 9.9e8, 1e9), discarded: 12 },
  ];
  const ui = await Driver.open(t, await serveTrace("lossy", [lossy, packet(run({ name: "other", tid: 101 }, 0, 1e6))]));
  const tinted = async (row: string) =>
    (await ui.pixels(row)).filter((pixel) => (pixel >> 16) - ((pixel >> 8) & 0xff) > 8).length;
  const [own, other] = [await tinted("CPU 0"), await tinted("CPU 1")];
  assert.ok(other > 0 && own > 4 * other, `${own} and ${other}`);
  await ui.page.mouse.move(...(await ui.pointAt("CPU 0", 5e8)));
  assert.match(await ui.page.locator(".tooltip").innerText(), /Lost events on CPU 0: .*12 events/);
});

test("a trace with no scheduler events says how to record them", async (t) => {
  const { page } = await Driver.open(t, await serveTrace("logs", [packet([logLine(5, "hello"), logLine(900, "bye")])]));
  assert.match(await page.locator(".no-rows").innerText(), /lttng enable-event --kernel/);
  await page.getByRole("button", { name: "List its events" }).click();
  await page.locator("tbody tr", { hasText: "hello" }).waitFor();
});

test("indexing shows its progress, and its failure", async (t) => {
  const server = await serveTrace("progress", [packet(run(WORKER, 0, 1e9))]);
  const page = await newTab(t, server);
  const status = { phase: "indexing", done: 25e6, total: 100e6, error: "the disk is full", title: "big" };
  await page.route("**/api/status*", (route) => route.fulfill({ json: status }));
  await page.goto(server.url);
  assert.match(await page.locator(".splash").innerText(), /Indexing big\s+25% · 25 of 100 MB/);
  status.phase = "failed";
  assert.match(await page.getByRole("alert").innerText(), /the disk is full/);
});

test("a dead server is reported, and the rows stay", async (t) => {
  const server = await serveTrace("dead", [packet(run(WORKER, 0, 1e9))]);
  const ui = await Driver.open(t, server);
  await server.stop();
  await ui.page.mouse.move(...(await ui.pointAt("worker", 5e8)));
  assert.match(await ui.page.getByRole("alert").innerText(), /server does not answer/);
  assert.ok(await ui.pixelsOf("CPU 0", "cpu-busy"));
});

test("100,000 rows scroll to their end with a screenful in the document", async (t) => {
  const events = Array.from({ length: 100_000 }, (_, i) =>
    run({ name: "t", tid: i + 1 }, i * 1e4, i * 1e4 + 5000),
  ).flat();
  const ui = await Driver.open(t, await serveTrace("threads", [packet(events)]));
  await ui.page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  assert.ok(await ui.pixelsOf("t/100000", "mode-unknown"));
  assert.ok((await ui.rows()).length < 50);
});

test("the tab's memory stays bounded however much of a trace is seen", async (t) => {
  // Each view gives each thread some 400 intervals, so all that is seen comes to twice the cache's size.
  const [threads, turns] = [4000, 200];
  const slot = 1e9 / threads / turns;
  const packets = Array.from({ length: turns }, (_, turn): Packet => {
    const start = (i: number) => (turn * threads + i) * slot;
    const events = Array.from({ length: threads }, (_, i) =>
      run({ name: "t", tid: i + 1 }, start(i), start(i) + slot / 2),
    );
    return { begin: start(0), end: start(threads), events: [Buffer.concat(events.flat())] };
  });
  const ui = await Driver.open(t, await serveTrace("long", [packets]), "", { viewport: { width: 1440, height: 2000 } });
  const before = await heapBytes(ui.page);
  while (!(await ui.rows()).includes(`t/${threads}`)) {
    await ui.page.locator(".scroller").evaluate((scroller) => scroller.scrollBy(0, scroller.clientHeight));
    await settle(ui.page);
  }
  const growth = (await heapBytes(ui.page)) - before;
  assert.ok(growth > CACHE_BYTES / 2 && growth < CACHE_BYTES * 1.25, `grew by ${growth} bytes`);
});

test("160 MB of CTF opens as it is, in a small tab", async (t) => {
  const switches = 3_600_000;
  // One run is repeated and only its times are written anew, since making each event takes seconds.
  const once = Buffer.concat(run(WORKER, 0, 0));
  const size = once.length / 2;
  const events = Buffer.alloc(switches * size, once);
  for (let i = 0; i < switches; i++) events.writeUInt32LE(i * 250, i * size + 4);
  const server = await serveTrace("large", [packet([events])]);
  assert.ok(statSync(join(scratch, "large", "channel0_0")).size >= 160 << 20);

  const ui = await Driver.open(t, server);
  assert.equal(ui.timeline.events, switches);
  assert.ok((await ui.rows()).includes("worker/100"));
  const received = await ui.page.evaluate(() =>
    (performance.getEntriesByType("resource") as PerformanceResourceTiming[]).reduce(
      (sum, entry) => sum + entry.decodedBodySize,
      0,
    ),
  );
  assert.ok(received > 0 && received < 4 << 20, `received ${received} bytes`);
  const heap = await heapBytes(ui.page);
  assert.ok(heap < 2 * CACHE_BYTES, `the heap has ${heap} bytes`);
});
