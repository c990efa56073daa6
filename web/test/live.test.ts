// The page on a source that is still being recorded.
import assert from "node:assert/strict";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import type { Timeline } from "../src/api/types";
import { settle } from "./browser";
import { Feed } from "./feed";
import { Driver, newTab, scratch, serveIn } from "./harness";

const WORKER = { name: "worker", tid: 500 };

const bar = (page: Page, text: string | RegExp) => page.locator(".live-bar", { hasText: text }).waitFor();
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** A page that was opened before the first event, and now shows ten seconds of the worker. */
async function follow(t: TestContext) {
  const server = await serveIn(scratch, "-", "--follow", "--hold", "100ms");
  const [feed, page] = [new Feed(server.stdin), await newTab(t, server)];
  await page.goto(server.url);
  await page.getByRole("heading", { name: /^Waiting for events from/ }).waitFor();
  for (let i = 0; i < 15; i++) feed.run(WORKER, 1);
  await page.locator(".visible-time", { hasText: /^10(\.\d+)? s/ }).waitFor();
  const timeline = (await (await fetch(`${server.url}api/timeline`)).json()) as Timeline;
  // The driver reads the view from the URL, which is about the held frame, and that is longer.
  const ui = new Driver(page, { ...timeline, duration: 3600e9 });
  return { server, feed, page, ui };
}

/** Keeps back the held frame until the function that it returns is called. */
async function delayHold(page: Page): Promise<() => void> {
  let release: () => void = () => undefined;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/api/live/hold", (route) => released.then(() => route.continue()), { times: 1 });
  return release;
}

test("new activity appears, holds still while it is looked at, and is saved", async (t) => {
  const { server, feed, page, ui } = await follow(t);
  page.on("load", () => assert.fail("the page was loaded again"));
  await bar(page, /Live.*events\/s.*delay.*of 1 GiB.*no losses/);

  const newcomer = { name: "<i>new</i>", tid: 400 };
  feed.lose(5);
  feed.run(newcomer, 2);
  feed.run(WORKER, 1);
  await ui.row(newcomer.name).waitFor();
  await bar(page, "5 lost events");
  // The row can come a frame before the thread runs.
  for (let tries = 0; (await ui.pixelsOf(newcomer.name, "mode-unknown")) === 0; tries++) assert.ok(tries < 200);
  assert.deepEqual((await ui.rows()).slice(-2), ["worker/500", "<i>new</i>/400"]);
  assert.equal(new URL(page.url()).hash, "");

  await button(page, "Zoom in (W)").click();
  await bar(page, "Held");
  const view = await ui.view(({ begin, end }) => end - begin < 6e9 && end > 10e9);
  const held = await ui.pixels("worker");
  feed.run({ name: "later", tid: 600 }, 1);
  feed.run(WORKER, 1);
  await bar(page, /\d+ events since/);
  assert.deepEqual([await ui.view(), await ui.pixels("worker")], [view, held]);
  assert.equal(await ui.row("later").count(), 0);
  await page.mouse.click(...(await ui.pointAt("worker", 12.3e9)));
  await page.locator(".selection .event", { hasText: "sched_switch" }).first().waitFor();

  await page.keyboard.press("l");
  await ui.row("later").waitFor();
  await bar(page, "Live");
  assert.equal(await page.getByRole("tabpanel").count(), 0);

  await button(page, "Save").click();
  const path = await page.locator(".live-bar code").innerText();
  assert.equal(dirname(path), realpathSync(scratch));
  assert.ok(existsSync(join(path, "metadata")));

  server.stdin.end();
  await bar(page, "Ended");
  await page.locator(".axis", { hasText: "Time since" }).waitFor();
  assert.notEqual(await page.locator(".remarks").innerText(), "");

  const late = await Driver.open(t, server);
  await bar(late.page, "Ended");
  assert.match(await late.page.locator(".visible-time").innerText(), /^19\.9 s/);
});

test("the rows stay in place from frame to frame, and a click waits for the held one", async (t) => {
  const { feed, page, ui } = await follow(t);
  const crowd = Array.from({ length: 80 }, (_, i) => ({ name: `t${i}`, tid: 1000 + i }));
  for (const thread of crowd) feed.run(thread, 0.01);
  await ui.row("t20/").waitFor();
  await ui.row("worker").hover();
  await button(page, "Pin worker/500").click();
  await page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, 400));
  await ui.row("t50/").waitFor();
  const before = [await ui.rows(), await ui.row("t25/").boundingBox()];

  // An interrupt's group comes above all threads.
  feed.run(WORKER, 4);
  feed.interrupt();
  await page.waitForFunction(() => (document.querySelector(".scroller")?.scrollTop ?? 0) > 400);
  assert.equal(await page.locator(".visible-time").innerText(), "10 s");
  assert.deepEqual([await ui.rows(), await ui.row("t25/").boundingBox()], before);
  await bar(page, "Live");

  const release = await delayHold(page);
  const [row, plot] = [await ui.row("worker").boundingBox(), await page.locator(".plot").boundingBox()];
  assert.ok(row && plot);
  await page.mouse.click(plot.x + 0.78 * plot.width, row.y + row.height / 2);
  await bar(page, "preparing");
  for (let i = 0; i < 5; i++) feed.run(WORKER, 1);
  release();
  await page.locator(".selection", { hasText: /Running.*2 s.*worker.*From16\.2/ }).waitFor();
  assert.deepEqual(await ui.row("t25/").boundingBox(), before[1]);
});

test("a pin outlasts the frames that lack its thread", async (t) => {
  const { feed, page, ui } = await follow(t);
  feed.run({ name: "brief", tid: 700 }, 1, "X");
  await ui.row("brief").hover();
  await button(page, "Pin brief/700").click();
  for (let i = 0; i < 15; i++) feed.run(WORKER, 1);
  await ui.row("brief").waitFor({ state: "detached" });
  await button(page, "Hold").click();
  await page.locator(".pinned-lines", { hasText: "brief" }).waitFor();
});

test("a hold that fails says why, and a zoom out carries on into the past", async (t) => {
  const { page } = await follow(t);
  const refusal = { status: 503, json: { error: "the disk is full" } };
  await page.route("**/api/live/hold", (route) => route.fulfill(refusal), { times: 1 });
  await button(page, "Zoom out (S)").click();
  assert.match(await page.getByRole("alert").innerText(), /the disk is full/);
  await button(page, "Try again").click();
  await settle(page);
  assert.match(await page.locator(".visible-time").innerText(), /^14\.9 s/);
});
