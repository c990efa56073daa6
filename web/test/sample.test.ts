// The page on the sample recording.
import assert from "node:assert/strict";
import { test } from "node:test";
import { length } from "../src/logic/span";
import { settle } from "./browser";
import { Driver, serve } from "./harness";

const sample = await serve("../samples/lttng-kernel-workload.tar.xz");
/** In the middle of the slow write, for which wl-waiter waits. */
const SLOW_WRITE = 1.6e9;

test("the first screen shows the hog's victim, the slow write, the zombie and the stopped child", async (t) => {
  const ui = await Driver.open(t, sample);
  const stories = {
    "wl-victim": "preempted",
    vdc: "disk-writing",
    "wl-holder": "uninterruptible",
    "wl-child": "zombie",
    "wl-stopped": "stopped",
  };
  for (const [row, state] of Object.entries(stories))
    assert.ok((await ui.pixelsOf(row, state)) > 30, `${row} ${state}`);
});

test("the legend has every state in sight, in any window, and dims those that do not occur", async (t) => {
  const { page, timeline } = await Driver.open(t, sample);
  const { loss } = timeline;
  const states = timeline.states.filter((state) => state.listed);
  assert.deepEqual(
    await page.locator(".entry .name").allTextContents(),
    [...states, loss].map(({ name }) => name),
  );
  assert.equal(await page.locator(".entry.absent").count(), states.filter((state) => !state.occurs).length + 1);
  for (const [width, height] of [
    [800, 600],
    [1366, 700],
    [1440, 900],
    [1920, 1080],
  ] as const) {
    await page.setViewportSize({ width, height });
    const hidden = await page.locator(".entries").evaluate((list) => list.scrollHeight - list.clientHeight);
    assert.equal(hidden, 0, `${width}x${height}`);
  }
});

test("a legend entry explains its state and highlights it, and the list stays still", async (t) => {
  const ui = await Driver.open(t, sample);
  const entry = ui.page.locator(".entry", { has: ui.page.getByText("Preempted", { exact: true }) });
  const last = ui.page.locator(".entry").last();
  const before = await last.boundingBox();
  await entry.focus();
  assert.match(await entry.getByRole("tooltip").innerText(), /lost its CPU[^]*sched_switch/);
  assert.deepEqual(await last.boundingBox(), before);
  assert.equal(await ui.pixelsOf("wl-victim", "user"), 0);
  assert.ok(await ui.pixelsOf("wl-victim", "preempted"));
  await entry.blur();
  assert.ok(await ui.pixelsOf("wl-victim", "user"));
});

test("pointing tells the state, and clicking its events and its waker", async (t) => {
  const ui = await Driver.open(t, sample);
  const { page } = ui;
  const point = await ui.pointAt("wl-waiter", SLOW_WRITE);
  await page.mouse.move(...point);
  assert.match(await page.locator(".tooltip").innerText(), /Sleeping\s+204\.7 ms[^]*futex/);

  const wakerRow = await ui.pixels("wl-holder");
  await page.mouse.click(...point);
  assert.match(
    await page.getByLabel("Began with").locator(".event").first().innerText(),
    /sched_switch[^]*prev_state\s+1 \(sleeping\)\s+\w+/,
  );
  assert.match(await page.getByLabel("Ended with").innerText(), /sched_wakeup/);
  assert.notDeepEqual(await ui.pixels("wl-holder"), wakerRow, "the arrow starts on the waker's row");

  for (const [key, title] of [
    ["]", /Woken/],
    ["ArrowRight", /System call/],
  ] as const) {
    await page.keyboard.press(key);
    await page.locator(".selection .interval-title", { hasText: title }).waitFor();
    await page.locator(".selection dl div", { hasText: /Woken by\s*wl-holder/ }).waitFor();
  }
  await page.locator(".selection dl").getByText("wl-holder").click();
  await page.locator(".line.chosen", { hasText: "wl-holder" }).waitFor();
  await page.keyboard.press("Escape");
  await page.locator(".selection").waitFor({ state: "detached" });
});

test("dragging over rows sums them, and F fits the range", async (t) => {
  const ui = await Driver.open(t, sample);
  await ui.drag(await ui.pointAt("wl-holder", 1.55e9), await ui.pointAt("wl-waiter", 1.65e9));
  await ui.page.locator('.range[aria-busy="false"] table').waitFor();
  const duration = await ui.page.locator(".range .toolbar b").innerText();
  const cells = (name: string) =>
    ui.page.locator(".range tbody tr", { hasText: name }).locator(".number").allTextContents();
  assert.deepEqual(await ui.page.locator(".range thead .number").allTextContents(), ["Uninterruptible", "Sleeping"]);
  assert.deepEqual(
    [await cells("wl-holder"), await cells("wl-waiter")],
    [
      [duration, ""],
      ["", duration],
    ],
  );
  await ui.page.keyboard.press("f");
  const view = await ui.view((view) => length(view) < 2e8);
  assert.ok(view.begin < 1.55e9 && view.end > 1.65e9);
});

test("keys, the wheel and dragging move the view", async (t) => {
  const ui = await Driver.open(t, sample);
  const { page } = ui;
  const [x, y] = await ui.pointAt("vdc", SLOW_WRITE);
  await page.mouse.move(x, y);
  await page.keyboard.down("w");
  await ui.view((view) => length(view) < 1e9);
  await page.keyboard.up("w");
  await page.keyboard.press("0");
  await ui.view((view) => length(view) === ui.timeline.duration);

  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  const zoomed = await ui.view((view) => length(view) < ui.timeline.duration);
  assert.ok(Math.abs((await ui.pointAt("vdc", SLOW_WRITE))[0] - x) < 1, "the time under the pointer stays there");
  await page.mouse.wheel(60, 0);
  const panned = await ui.view((view) => view.begin > zoomed.begin);
  await page.keyboard.down("Shift");
  await ui.drag([x, y], [x + 100, y]);
  await page.keyboard.up("Shift");
  await ui.view((view) => view.begin < zoomed.begin);
  await ui.drag([x, 55], [x + 200, 55]);
  await ui.view((view) => view.begin > panned.begin && Math.abs(length(view) - length(zoomed)) < 5);

  await page.mouse.move(x, y);
  await page.mouse.wheel(0, 300);
  await ui.row("CPU 0").waitFor({ state: "detached" });
  await page.keyboard.press("?");
  assert.match(await page.getByRole("dialog").innerText(), /Zoom in and out/);
});

test("drawing goes on while the server is silent", async (t) => {
  const ui = await Driver.open(t, sample);
  const before = await ui.pixelsOf("vdc", "disk-writing");
  await ui.page.route("**/api/rows?*", () => undefined);
  await ui.page.evaluate(() => (location.hash = "view=1500000000,1600000000"));
  await ui.page.locator('.plot canvas[aria-busy="true"]').waitFor();
  ui.waitsForData = false;
  assert.ok((await ui.pixelsOf("vdc", "disk-writing")) > 10 * before);
});

test("the event table filters, pages both ways and follows the timeline", async (t) => {
  const { page } = await Driver.open(t, sample, "#tab=events&view=1100000000,1200000000");
  const lines = async () => {
    await settle(page);
    return page.locator(".event-table .grid tbody tr").allTextContents();
  };
  const filter = async (label: string, text: string) => {
    await page.getByRole("textbox", { name: label }).fill(text);
    await page.keyboard.press("Enter");
  };
  const first = await lines();
  assert.match(first[0] ?? "", /^1\.100/);
  await page.getByRole("button", { name: "Later" }).click();
  assert.equal(new Set([...first, ...(await lines())]).size, 200);
  await page.getByRole("button", { name: "Earlier" }).click();
  assert.deepEqual(await lines(), first);

  await page.evaluate(() => (location.hash = "tab=events&view=3000000000,3100000000"));
  await page
    .locator("tbody tr", { hasText: /^3\.00/ })
    .first()
    .waitFor();
  await filter("Event", "syscall_exit_openat");
  await filter("Thread", "wl-errors");
  await filter("Where", "ret < 0");
  assert.equal((await lines()).length, 37);
  await page.locator("tbody tr").nth(5).click();
  assert.match(await page.locator(".event").innerText(), /ENOENT/);
  await page.waitForURL(/cursor=3\d{9}/);
  assert.equal((await lines()).length, 37);

  await filter("Where", "ret <");
  assert.notEqual(await page.locator(".event-table").getByRole("alert").innerText(), "");
});

test("search reveals a folded row, and steps through an event's occurrences", async (t) => {
  const { page } = await Driver.open(t, sample);
  const find = async (text: string) => {
    await page.keyboard.press("/");
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  };
  await find("KSOFTIRQD/2");
  await page.locator(".line.chosen", { hasText: "ksoftirqd/2" }).waitFor();

  const cursorAfter = async (old: number) => {
    const read = (url: string) => Number(/cursor=(\d+)/.exec(url)?.[1] ?? -1);
    await page.waitForURL((url) => read(url.hash) !== old);
    return read(page.url());
  };
  await find("sched_process_exec");
  const first = await cursorAfter(-1);
  await page.keyboard.press("Enter");
  const second = await cursorAfter(first);
  await page.keyboard.press("Shift+Enter");
  assert.ok(second > first);
  assert.equal(await cursorAfter(second), first);
});

test("the URL brings back the view, the selection, the pins and the scroll position", async (t) => {
  const ui = await Driver.open(t, sample, "#view=1400000000,1800000000");
  const { page } = ui;
  await page.mouse.click(...(await ui.pointAt("vdc", SLOW_WRITE)));
  await page.locator(".selection").waitFor();
  await page.keyboard.press("p");
  await page.mouse.wheel(0, 360);
  await page.waitForURL(/scroll=360.*pins=/);
  const [rows, pixels] = [await ui.rows(), await ui.pixels("vdc")];
  assert.equal(rows[0], "vdc");
  await page.reload();
  assert.match(await page.locator(".selection").innerText(), /Writing/);
  assert.deepEqual([await ui.rows(), await ui.pixels("vdc")], [rows, pixels]);
});

test("a malformed hash does no harm", async (t) => {
  const ui = await Driver.open(
    t,
    sample,
    "#view=9,NaN&pins=1e9,-1&interval=99999,5&range=%E0%A4%A&tab=__proto__&scroll=-4",
  );
  assert.ok(await ui.pixelsOf("vdc", "disk-writing"));
});

test("the theme follows the system and can be switched, and a dense screen gets all its pixels", async (t) => {
  const ui = await Driver.open(t, sample, "", { colorScheme: "dark", deviceScaleFactor: 2 });
  assert.ok((await ui.pixelsOf("vdc", "disk-writing", 1)) > 4 * 500);
  await ui.page.getByLabel("Light theme").click();
  assert.equal(await ui.pixelsOf("vdc", "disk-writing", 1), 0);
  assert.ok(await ui.pixelsOf("vdc", "disk-writing", 0));
});

test("the reference lists the trace's events, and finds any other by its words", async (t) => {
  const { page } = await Driver.open(t, sample, "#tab=reference");
  await page.getByText(/The trace declares [\d,]+ events/).waitFor();
  await page.getByLabel("Search the reference").fill("block request driver issue");
  await page.locator(".hits button", { hasText: "block_rq_issue" }).first().click();
  const row = page.locator(".reference article tr", { hasText: "nr_sector" }).first();
  assert.match(await row.innerText(), /512-byte sectors/);
  assert.match(await page.locator(".reference article").innerText(), /Source: .*block\.h/);
});
