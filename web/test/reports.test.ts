// The reports, on the sample recording.
import assert from "node:assert/strict";
import { test } from "node:test";
import { length } from "../src/logic/span";
import { settle } from "./browser";
import { Driver, serve } from "./harness";

const sample = await serve("../samples/lttng-kernel-workload.tar.xz");

test("the system calls sort, and the slowest fsync links to its place", async (t) => {
  const ui = await Driver.open(t, sample, "#tab=reports&report=syscalls");
  const { page } = ui;
  const requests: string[] = [];
  page.on("request", (request) => request.url().includes("api/report") && requests.push(request.url()));
  const names = () => page.locator(".report tbody th").allTextContents();
  const sortBy = async (title: string, order: string) => {
    await page.locator(".report thead").getByRole("button", { name: title, exact: true }).press("Enter");
    await page.locator(`th[aria-sort=${order}]`, { hasText: title }).waitFor();
    return names();
  };
  assert.deepEqual((await names()).slice(0, 2), ["epoll_wait", "futex"]);
  assert.match(await page.locator(".report").innerText(), /79 cases left without a duration[^]*All rows 22,764 cases/);
  assert.deepEqual((await sortBy("count", "descending")).slice(0, 2), ["read", "write"]);
  assert.equal((await sortBy("count", "ascending")).at(-1), "read");
  assert.match((await sortBy("call", "ascending"))[0] ?? "", /^acce/);
  await sortBy("max", "descending");
  assert.ok((await sortBy("max", "ascending")).slice(-4).includes("exit"), "calls with no duration stay last");

  await page.getByRole("button", { name: "fsync", exact: true }).press("Enter");
  await page.getByRole("img", { name: "4.194 ms to 8.389 ms: 10 cases" }).waitFor();
  const worst = page.locator(".cases button").first();
  assert.match(await worst.innerText(), /^12\.43 ms at 1\.702\s804 s\s+wl-fsync\/234\s+on \/data\/wl\.dat/);
  await worst.click();
  await page.locator(".line.chosen", { hasText: "wl-fsync" }).waitFor();
  const view = await ui.view((view) => length(view) < 2e7);
  assert.ok(view.begin < 1_702_804_701 && view.end > 1_715_239_513);
  assert.ok((await ui.pixels("vdb")).includes(0x1b2230), "its times are marked across the rows");

  await page.keyboard.press("y");
  await page.locator(".sentences", { hasText: "in fsync on /data/wl.dat" }).waitFor();
  await page.getByRole("tab", { name: "Reports" }).click();
  await page.keyboard.press("0");
  await settle(page);
  assert.equal((await names()).length, 91);
  assert.deepEqual(requests, [], "moving the view and leaving the tab cost no pass");
});

test("a report follows the range and its threads, and says why it is empty", async (t) => {
  const ui = await Driver.open(t, sample, "#tab=reports&report=locks&scroll=200");
  const { page } = ui;
  await ui.drag(await ui.pointAt("wl-waiter", 1.4e9), await ui.pointAt("wl-waiter", 1.8e9));
  await settle(page);
  assert.match(await page.locator(".report .toolbar").innerText(), /wl-waiter\/233/);
  assert.deepEqual(await page.locator(".report tbody th").allTextContents(), ["futex 0x5582b6e90060"]);
  await page.getByRole("button", { name: "All these waits, by thread" }).click();
  assert.match(await page.locator(".report tbody").innerText(), /^wl-waiter\/233\s+2\s+208\.7 ms/);

  await page.getByRole("button", { name: "Spans", exact: true }).click();
  await settle(page);
  assert.match(await page.locator(".report").innerText(), /No span of wl-waiter\/233 is recorded[^]*trace_marker/);
});
