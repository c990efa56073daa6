// Asking why, on the sample recording.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Path } from "../src/logic/path";
import { length } from "../src/logic/span";
import { settle } from "./browser";
import { Driver, serve } from "./harness";

const sample = await serve("../samples/lttng-kernel-workload.tar.xz");
const SLOW_WRITE = 1.6e9;
const SENTENCES = [
  "wl-waiter/233 waited 204 ms on futex 0x5582b6e90060, woken by wl-holder/232,",
  "which was in pwrite64 on /dev/vdc for 204 ms,",
  "waiting for a 64 KiB write at sector 2048 of vdc (201 ms)",
];
const [LIGHT_PATH, DARK_PATH] = [0xc410d8, 0xf07bff];

async function pathPixels(ui: Driver, row: string, color = LIGHT_PATH): Promise<number> {
  return (await ui.pixels(row)).filter((pixel) => pixel === color).length;
}

async function sentences({ page }: Driver): Promise<string[]> {
  await page.locator(".sentences").waitFor();
  return page.locator(".sentences .link").allTextContents();
}

test("Y explains a wait and draws its path, which the URL keeps and Escape clears", async (t) => {
  const ui = await Driver.open(t, sample, "", { permissions: ["clipboard-read", "clipboard-write"] });
  const { page } = ui;
  await ui.row("CPU 2").getByLabel("Pin CPU 2").click();
  await page.mouse.click(...(await ui.pointAt("wl-waiter", SLOW_WRITE)));
  await page.getByRole("button", { name: "Why?" }).waitFor();
  await page.keyboard.press("y");
  assert.deepEqual(await sentences(ui), SENTENCES);
  assert.match(await page.locator(".sentences").innerText(), /from issue to completion[^]*Besides: 255 us being woken/);
  const view = await ui.view((view) => length(view) < 3e8);
  assert.ok(view.begin < 1_487_074_308 && view.end > 1_691_811_398);
  assert.deepEqual((await ui.rows()).slice(0, 4), ["wl-waiter/233", "wl-holder/232", "vdc", "CPU 2"]);
  assert.ok((await pathPixels(ui, "wl-holder")) > 2000);
  assert.ok((await pathPixels(ui, "wl-waiter")) < 30);
  await page.locator(".entry", { hasText: "Critical path" }).waitFor();
  await page.mouse.move(...(await ui.pointAt("wl-holder", SLOW_WRITE)));
  await page.locator(".tooltip", { hasText: "On the path: waiting for the disk" }).waitFor();

  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByText("Copied.").waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(copied.includes(SENTENCES.map((text, depth) => "  ".repeat(depth) + text).join("\n")), copied);
  await page.getByRole("button", { name: SENTENCES[2] }).click();
  await page.locator(".line.chosen", { hasText: "vdc" }).first().waitFor();

  await page.emulateMedia({ colorScheme: "dark" });
  await page.reload();
  assert.deepEqual(await sentences(ui), SENTENCES);
  assert.ok((await pathPixels(ui, "wl-holder", DARK_PATH)) > 2000);
  await page.keyboard.press("Escape");
  assert.equal(await pathPixels(ui, "wl-holder", DARK_PATH), 0);
  assert.deepEqual((await ui.rows()).slice(0, 2), ["CPU 2", "CPU 0"]);
});

test("a range of one thread is explained, and anything else is told what to select", async (t) => {
  const ui = await Driver.open(t, sample);
  const { page } = ui;
  await page.mouse.click(...(await ui.pointAt("vdc", SLOW_WRITE)));
  await page.locator(".selection").waitFor();
  await page.keyboard.press("y");
  assert.match(await page.locator(".toast").innerText(), /Click a wait on a thread's row/);

  await ui.drag(await ui.pointAt("wl-victim", 2.05e9), await ui.pointAt("wl-victim", 2.8e9));
  await page.getByRole("button", { name: "Why?" }).click();
  assert.match((await sentences(ui)).join("\n"), /wl-victim\/237 .* waited 305 ms for a CPU.*\nwhile wl-hog\/236/);

  await page.evaluate(() => (location.hash = "why=163,10,20&tab=why"));
  assert.match(await page.getByRole("alert").innerText(), /not alive then/);
});

test("an answer that comes after Escape is dropped", async (t) => {
  const ui = await Driver.open(t, sample, "#range=1500000000,1600000000,163");
  const { page } = ui;
  await page.route("**/api/why?*", () => undefined);
  await page.keyboard.press("y");
  await page.getByText("Following the path").waitFor();
  await Promise.all([page.waitForEvent("requestfailed"), page.keyboard.press("Escape")]);
  await settle(page);
  assert.equal(await page.locator(".gathered, .toast, .error").count(), 0);
});

test("a path of many pieces has no more shapes than there are pixels", () => {
  const pieces = Array.from({ length: 10_000 }, (_, i) => ({
    track: i % 2,
    begin: i,
    end: i + 1,
    state: "",
    cause: "",
  }));
  const path = new Path({ track: 1, paragraphs: [], path: pieces });
  const whole = path.shapes({ begin: 0, end: 10_000 }, 100, (track) => track * 18);
  assert.deepEqual([whole.runs.get(0), whole.hops.length], [[[0, 101]], 101]);
  const near = path.shapes({ begin: 500.5, end: 502.5 }, 100, (track) => track * 18);
  assert.deepEqual(near.runs.get(1), [[25, 75]]);
  assert.deepEqual(
    near.hops,
    [25, 75].map((x) => ({ x, top: 0, bottom: 18 })),
  );
  assert.deepEqual([path.pieceAt(7)?.begin, path.pieceAt(-1), path.pieceAt(10_000)], [7, undefined, undefined]);
});
