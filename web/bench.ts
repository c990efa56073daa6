// Pans, zooms and scrolls a running `sillage view` in Chromium, and prints the frame times and the tab's peak memory.
// It speaks the DevTools protocol itself, because under Playwright the tab keeps a copy of every response.
// Linux only: memory is read from /proc.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { findChromium } from "./test/browser";

const ROUNDS = 4;
/** Keys, and for how many milliseconds each is held. */
const MOVES = [
  ["W", 1200],
  ["D", 1200],
  ["W", 1500],
  ["A", 1200],
  ["S", 3000],
] as const;

const url = process.argv[2];
if (!url) {
  console.error("usage: npm run bench -- URL");
  process.exit(2);
}

const profile = mkdtempSync(join(tmpdir(), "sillage-bench-"));
const flags = [
  "headless",
  "remote-debugging-pipe",
  "disable-gpu",
  "disable-quic",
  "no-first-run",
  "disable-background-networking",
  "disable-component-update",
  "disable-sync",
  `user-data-dir=${profile}`,
];
if (process.getuid?.() === 0) flags.push("no-sandbox");
const chromium = spawn(
  findChromium(),
  flags.map((flag) => `--${flag}`),
  { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] },
);

let unread = "";
(chromium.stdio[4] as Readable).setEncoding("utf8").on("data", (chunk: string) => {
  const messages = (unread + chunk).split("\0");
  unread = messages.pop() ?? "";
  for (const text of messages) {
    const { id, ...answer } = JSON.parse(text) as { id?: number };
    chromium.emit(`answer ${id ?? 0}`, answer);
  }
});

let calls = 0;
async function call<T>(method: string, params: object = {}, sessionId?: string): Promise<T> {
  (chromium.stdio[3] as Writable).write(`${JSON.stringify({ id: ++calls, method, params, sessionId })}\0`);
  const [{ result, error }] = (await once(chromium, `answer ${calls}`)) as [{ result: T; error?: { message: string } }];
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

function spread(milliseconds: number[]): string {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const at = (share: number) => (sorted[Math.ceil(share * sorted.length) - 1] ?? NaN).toFixed(1);
  return `${sorted.length}; median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, longest ${at(1)} ms`;
}

/** The sum of some of a process's memory counters. */
function megabytes(pid: number, fields: string[]): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return fields.reduce(
    (sum, field) => sum + Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) * 1024e-6,
    0,
  );
}

const { targetId } = await call<{ targetId: string }>("Target.createTarget", { url: "about:blank" });
const { sessionId } = await call<{ sessionId: string }>("Target.attachToTarget", { targetId, flatten: true });
const tab = <T>(method: string, params: object) => call<T>(method, params, sessionId);
const evaluate = async <T>(expression: string) =>
  (await tab<{ result: { value: T } }>("Runtime.evaluate", { expression, returnByValue: true })).result.value;

await tab("Emulation.setDeviceMetricsOverride", { width: 1440, height: 900, deviceScaleFactor: 1, mobile: false });
const { errorText } = await tab<{ errorText?: string }>("Page.navigate", { url });
if (errorText) throw new Error(`${url}: ${errorText}`);
while (!(await evaluate("!!document.querySelector('.plot canvas[aria-busy=false]')"))) await sleep(100);

const { processInfo } = await call<{ processInfo: { type: string; id: number }[] }>("SystemInfo.getProcessInfo");
const renderers = processInfo.filter(({ type }) => type === "renderer");
const largest = (...fields: string[]) => Math.max(...renderers.map(({ id }) => megabytes(id, fields)));
let peak = 0;
const sampler = setInterval(() => (peak = Math.max(peak, largest("RssAnon", "RssShmem"))), 20);

await evaluate(`
  performance.clearResourceTimings();
  performance.setResourceTimingBufferSize(1e5);
  const frameTimes = [];
  requestAnimationFrame(function record(time) { frameTimes.push(time); requestAnimationFrame(record); });`);
for (let round = 0; round < ROUNDS; round++) {
  const pointer = { x: 350 + 230 * round, y: 300 };
  await tab("Input.dispatchMouseEvent", { type: "mouseMoved", ...pointer });
  for (const [key, milliseconds] of MOVES) {
    await tab("Input.dispatchKeyEvent", { type: "keyDown", key, code: `Key${key}` });
    await sleep(milliseconds);
    await tab("Input.dispatchKeyEvent", { type: "keyUp", key, code: `Key${key}` });
  }
  for (let turn = 0; turn < 40; turn++) {
    await tab("Input.dispatchMouseEvent", {
      type: "mouseWheel",
      ...pointer,
      deltaX: 0,
      deltaY: turn < 20 ? 120 : -120,
    });
  }
}
clearInterval(sampler);

const frames = await evaluate<number[]>("frameTimes.slice(1).map((time, i) => time - frameTimes[i])");
const requests = await evaluate<number[]>(
  "performance.getEntriesByType('resource').filter((it) => it.name.includes('/api/rows')).map((it) => it.duration)",
);
console.log(`frames: ${spread(frames)}`);
console.log(`requests for rows: ${spread(requests)}`);
console.log(`tab's peak memory: ${peak.toFixed(0)} MB`);
console.log(`with Chromium's code, which tabs share: ${largest("VmHWM").toFixed(0)} MB`);
void call("Browser.close");
await once(chromium, "exit");
rmSync(profile, { recursive: true, maxRetries: 5 });
