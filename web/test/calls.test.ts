// The call charts, on the synthesized Intel PT sample.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { LANE, type ChartSpan } from "../src/api/calls";
import type { Status } from "../src/api/types";
import { sleep } from "../src/logic/latest";
import { ROW_HEIGHT } from "../src/logic/layout";
import { length, xOf } from "../src/logic/span";
import { settle } from "./browser";
import { Driver, scratch, serve } from "./harness";

const ARCHIVE = "../samples/intel-pt-synthesized.tar.xz";
const [SORTER, PARSER] = [0, 1];
const sample = await serve(ARCHIVE);

function unpacked(name: string): string {
  const folder = join(scratch, name);
  mkdirSync(folder);
  execFileSync("tar", ["-C", folder, "-xf", ARCHIVE]);
  return folder;
}

async function spanOf(thread: number, lane: number, number: number): Promise<ChartSpan> {
  // The address is printed before the index is ready.
  while (((await (await fetch(`${sample.url}api/status`)).json()) as Status).phase === "indexing") await sleep(50);
  const answer = await fetch(`${sample.url}api/calls/span?thread=${thread}&lane=${lane}&number=${number}`);
  return (await answer.json()) as ChartSpan;
}

/** The middle of a span, along time. */
async function pointOn(ui: Driver, { thread, lane, time }: ChartSpan): Promise<[x: number, y: number]> {
  const heading = await ui.page.locator(".line.chart").nth(thread).boundingBox();
  const plot = await ui.page.locator(".plot").boundingBox();
  assert.ok(heading && plot && time);
  const linesDown = lane >= LANE.outermost ? 2 + lane - LANE.outermost : lane >= LANE.sleeps ? 1 : 0;
  const x = xOf(await ui.view(), plot.width, (time.begin + time.end) / 2);
  return [plot.x + x, heading.y + (linesDown + 0.5) * ROW_HEIGHT];
}

async function colorAt(page: Page, point: [number, number]): Promise<string> {
  await settle(page);
  return page.locator(".plot canvas").evaluate((canvas: HTMLCanvasElement, [x, y]) => {
    const { left, top } = canvas.getBoundingClientRect();
    // Clear of the label.
    return (
      canvas
        .getContext("2d")
        ?.getImageData(x - left, y - top + 7, 1, 1)
        .data.join() ?? ""
    );
  }, point);
}

const lines = (page: Page) => page.locator(".listed-lines .line").allTextContents();
const selected = (page: Page, name: string) =>
  page.locator(".call .interval-title b").getByText(name, { exact: true }).waitFor();

async function search(page: Page, name: string): Promise<void> {
  await page.getByRole("combobox").fill(name);
  await page.keyboard.press("Enter");
  await selected(page, name);
  await settle(page);
}

/** The first call of sort_and_sum. */
const sorting = await spanOf(SORTER, LANE.outermost + 3, 1);

test("each chart is under its thread's states, and folds", async (t) => {
  const { page } = await Driver.open(t, sample);
  const all = await lines(page);
  assert.deepEqual(all.slice(3, 7), ["sorter/1201", "Calls2,149", "Core", "Depth 0"]);
  assert.deepEqual(all.slice(13, 16), ["Depth 7", "parser/1202", "Calls993"]);
  await page.getByRole("button", { name: "Calls of sorter/1201" }).click();
  assert.deepEqual((await lines(page)).slice(3, 6), ["sorter/1201", "Calls2,149", "parser/1202"]);
  await page.waitForURL(/levels=0,0/);
});

test("pointing at a call tells its size, and clicking it lists its instructions and their lines", async (t) => {
  const ui = await Driver.open(t, sample);
  const { page } = ui;
  await page.mouse.move(...(await pointOn(ui, sorting)));
  const size = length(sorting.instructions).toLocaleString("en-US");
  assert.match(await page.locator(".tooltip").innerText(), new RegExp(`sort_and_sum[^]*${size} instructions`));
  await page.mouse.click(...(await pointOn(ui, sorting)));
  const rows = page.locator(".instructions tbody tr");
  assert.match(await rows.first().innerText(), /sort_and_sum\+0x0\s+push rbp\s+demo\.c:\d+/);
  assert.deepEqual(await page.locator(".between button").allTextContents(), ["sort@plt", "sort"]);

  await page.getByLabel("Inside callees too").check();
  await page.locator(".page", { hasText: `1 to 200 of ${size}` }).waitFor();
  assert.match(await rows.last().innerText(), /numbers\.c:\d+|demo\.c:\d+/);
  await page.getByRole("button", { name: "Later" }).click();
  await page.locator(".page", { hasText: "201 to 400" }).waitFor();
  assert.match(await rows.first().innerText(), new RegExp(`^${sorting.instructions.begin + 200}\\s`));
});

test("keys and links lead to callers, callees and neighbours, and the URL keeps the call", async (t) => {
  const { page } = await Driver.open(t, sample, "#call=0,7,1&tab=call");
  await selected(page, "sort_and_sum");
  await page.locator(".between").getByRole("button", { name: "sort", exact: true }).click();
  await selected(page, "sort");
  for (const [key, name] of [
    ["ArrowUp", "sort_and_sum"],
    ["ArrowLeft", "fill"],
    ["ArrowDown", "next_random@plt"],
    ["ArrowRight", "next_random"],
  ] as const) {
    await page.keyboard.press(key);
    await selected(page, name);
  }
  await page.waitForURL(/call=0,8,1&/);
});

test("the instruction axis keeps the calls in view, and leaves out what has only a time", async (t) => {
  const ui = await Driver.open(t, sample, `#view=${sorting.time?.begin ?? 0},${sorting.time?.end ?? 0}`);
  const { page } = ui;
  await page.getByRole("button", { name: "Instructions", exact: true }).click();
  await page.waitForURL(/axis=instructions/);
  const view = await ui.view();
  assert.ok(
    Math.abs(view.begin - sorting.instructions.begin) < 50 && Math.abs(view.end - sorting.instructions.end) < 50,
  );
  assert.deepEqual(await ui.rows(), []);
  assert.deepEqual(await page.locator(".line.chart .name").allTextContents(), ["sorter/1201", "parser/1202"]);
  assert.deepEqual(await page.getByRole("tab").count(), 3);
  await page.keyboard.press("i");
  await ui.row("CPU 0").waitFor();
  assert.deepEqual(await ui.view(({ end }) => end === sorting.time?.end), sorting.time);
});

test("a call shorter than the clock's step is fitted along the instructions", async (t) => {
  const ui = await Driver.open(t, sample);
  await search(ui.page, "sort@plt");
  assert.match(await ui.page.locator(".call .duration").innerText(), /within one clock step/);
  await ui.page.waitForURL(/axis=instructions/);
  assert.ok(length(await ui.view()) < 30);
});

test("gaps, pauses, sleeps and the frequency are drawn, told of and in the legend", async (t) => {
  const ui = await Driver.open(t, sample);
  const { page } = ui;
  for (const [span, entry, told, meaning] of [
    [await spanOf(SORTER, LANE.gaps, 0), "Gap: overflow", /dropped packets/, /faster than it could store/],
    [await spanOf(SORTER, LANE.pauses, 0), "Not traced", /Interrupt/, /Nothing was lost/],
    [await spanOf(PARSER, LANE.sleeps, 0), "Core asleep", /C6\s+5[.\d]* µs[^]*by an interrupt/, /C-state/],
    [await spanOf(SORTER, LANE.frequencies, 0), "Core frequency", /3000 MHz/, /taller bar/],
  ] as const) {
    const point = await pointOn(ui, span);
    await page.mouse.move(...point);
    await page.locator(".tooltip", { hasText: span.subject.text }).waitFor();
    assert.match(await page.locator(".tooltip").innerText(), told);
    const plain = await colorAt(page, point);
    await page.locator(".entry", { hasText: "Kernel call" }).focus();
    assert.notEqual(await colorAt(page, point), plain, `${entry} fades`);
    const own = page.locator(".entry:not(.absent)", { has: page.getByText(entry, { exact: true }) });
    await own.focus();
    assert.match(await own.getByRole("tooltip").innerText(), meaning);
    await own.blur();
  }
  assert.equal(await page.locator(".entries").evaluate((list) => list.scrollHeight - list.clientHeight), 0);
});

test("clicking a gap shows the instructions on each side of it", async (t) => {
  const ui = await Driver.open(t, sample);
  await ui.page.mouse.click(...(await pointOn(ui, await spanOf(SORTER, LANE.gaps, 0))));
  await ui.page.locator(".between.chosen").waitFor();
  const rows = await ui.page.locator(".instructions tbody tr").allInnerTexts();
  assert.deepEqual([rows.length, rows.findIndex((row) => row.includes("Gap: overflow"))], [25, 12]);
});

test("a trace that lacks code opens on the note that names it", async (t) => {
  const folder = unpacked("lacking");
  rmSync(join(folder, "libnumbers.so"));
  const { page } = await Driver.open(t, await serve(join(folder, "perf.data")));
  assert.match(await page.locator(".notes").innerText(), /libnumbers\.so[^]*--symfs/);
  await page.locator(".entry:not(.absent)", { hasText: "Gap: missing code" }).waitFor();
});

test("functions, files and threads named like markup are text", async (t) => {
  const folder = unpacked("markup");
  const rename = (file: string, from: string, to: string) => {
    const path = join(folder, file);
    writeFileSync(path, readFileSync(path, "latin1").replaceAll(from, to), "latin1");
  };
  rename("demo", "sort_and_sum", "<img src=x/>");
  rename("demo", "demo.c", "<i>o.c");
  rename("perf.data", "sorter", "<i>ter");
  const ui = await Driver.open(t, await serve(join(folder, "perf.data")));
  const { page } = ui;
  await page.mouse.move(...(await pointOn(ui, sorting)));
  await page.locator(".tooltip", { hasText: "<img src=x/>" }).waitFor();
  assert.equal(await page.locator("img, i").count(), 0);
  await search(page, "<img src=x/>");
  assert.match(await page.locator(".call").innerText(), /<i>ter\/1201[^]*<img src=x\/>\+0x0[^]*<i>o\.c:/);
  assert.equal(await page.locator("img, i").count(), 0);
});
