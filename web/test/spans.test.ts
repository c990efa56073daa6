// Rows of spans, on an ftrace text written here.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { length } from "../src/logic/span";
import { settle } from "./browser";
import { Driver, scratch, serve } from "./harness";

const MARKUP = "<img onerror=alert(1) src=x>";
const MARKS: [milliseconds: number, text: string][] = [
  [0, "B|12|frame"],
  [100, "B|12|layout"],
  [150, `B|12|${MARKUP}`],
  [250, "E|12"],
  [400, "E|12"],
  [600, "B|12|paint"],
  [900, "E|12"],
  [999, "E|12"],
];
const file = join(scratch, "marks.txt");
const line = ([milliseconds, text]: (typeof MARKS)[number]) =>
  `  main-12  (   12) [000] .....  ${(5 + milliseconds / 1000).toFixed(6)}: tracing_mark_write: ${text}\n`;
writeFileSync(file, `# tracer: nop\n${MARKS.map(line).join("")}`);
const server = await serve(file);
const ALL_ROWS = ["main/12", "depth 0", "depth 1", "depth 2"];

test("spans nest under their thread, in their names' colours, and fold", async (t) => {
  const ui = await Driver.open(t, server);
  const { page } = ui;
  assert.deepEqual(await ui.rows(), ALL_ROWS);
  assert.equal(await page.locator(".line.heading").count(), 0, "a lone thread needs no heading");
  const pixels = await ui.pixels("depth 1");
  const width = pixels.length / 18;
  const [layout, between, paint] = [0.12, 0.53, 0.63].map((share) => pixels[4 * width + Math.round(share * width)]);
  assert.equal(between, 0xffffff);
  assert.equal(new Set([layout, between, paint]).size, 3);

  await page.mouse.click(...(await ui.pointAt("depth 1", 2e8)));
  await page.locator(".selection .interval-title", { hasText: /layout\s*300 ms/ }).waitFor();
  await page.keyboard.press("]");
  await page.locator(".selection .interval-title", { hasText: /paint\s*300 ms/ }).waitFor();
  await page.keyboard.press("ArrowDown");
  await page.locator(".line.chosen", { hasText: "depth 2" }).waitFor();
  await page.keyboard.press("p");
  await page.getByLabel("Spans of main/12", { exact: true }).click();
  await page.waitForURL(/folded=/);
  await page.reload();
  await settle(page);
  assert.deepEqual(await ui.rows(), ["main/12 depth 2", "main/12 3"]);
  await page.locator(".selection dl").getByRole("button").click();
  assert.deepEqual((await ui.rows()).slice(1), ALL_ROWS);

  await page.getByRole("combobox").fill("main");
  assert.deepEqual(await page.locator("[role=option] span").allTextContents(), ["main/12"]);
});

test("a range across spans is their thread's, and their names stay text", async (t) => {
  const ui = await Driver.open(t, server, "#tab=reports&report=spans");
  const { page } = ui;
  assert.deepEqual(await page.locator(".report tbody th").allTextContents(), ["frame", "layout", "paint", MARKUP]);
  await page.mouse.move(...(await ui.pointAt("depth 2", 2e8)));
  await page.locator(".tooltip", { hasText: MARKUP }).waitFor();
  await ui.drag(await ui.pointAt("depth 0", 5e8), await ui.pointAt("depth 2", 9.5e8));
  await settle(page);
  assert.match(await page.locator(".report .toolbar").innerText(), /s, main\/12/);
  await page.keyboard.press("Escape");
  await settle(page);

  await page.getByLabel("Spans of main/12", { exact: true }).click();
  await page.waitForURL(/folded=/);
  await page.evaluate(() => (location.hash += "&view=800000000,900000000"));
  await page.locator(".cases button", { hasText: MARKUP }).click();
  assert.equal(length(await ui.view((view) => view.begin < 15e7 && view.end < 3e8)), 125e6);
  assert.deepEqual(await ui.rows(), ALL_ROWS);
  assert.equal(await page.locator("img").count(), 0);
});
