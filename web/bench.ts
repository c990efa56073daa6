// Pans, zooms and scrolls a running `sillage view` in Chromium, and prints the frame times and the tab's peak memory.
// Linux only: memory is read from /proc.
import { readFileSync } from "node:fs";
import { launchChromium, settle } from "./test/browser";

const ROUNDS = 4;
/** Keys, and for how many milliseconds each is held. */
const MOVES = [
  ["w", 1200],
  ["d", 1200],
  ["w", 1500],
  ["a", 1200],
  ["s", 3000],
] as const;

const url = process.argv[2];
if (!url) {
  console.error("usage: npm run bench -- URL");
  process.exit(2);
}

function spread(milliseconds: number[]): string {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const at = (share: number) => (sorted[Math.ceil(share * sorted.length) - 1] ?? NaN).toFixed(1);
  return `${sorted.length}; median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, longest ${at(1)} ms`;
}

function megabytes(pid: number, field: string): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return (Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) * 1024) / 1e6;
}

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
page.setDefaultTimeout(0);
await page.goto(url);
await settle(page);

const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
const renderers = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
const largest = (read: (pid: number) => number) => Math.max(...renderers.map(read));
let peak = 0;
const sampler = setInterval(
  () =>
    (peak = Math.max(
      peak,
      largest((pid) => megabytes(pid, "RssAnon") + megabytes(pid, "RssShmem")),
    )),
  20,
);

const recording = await page.evaluateHandle(() => {
  const frames: number[] = [];
  performance.clearResourceTimings();
  performance.setResourceTimingBufferSize(1e5);
  void (async () => {
    for (;;) frames.push(await new Promise(requestAnimationFrame));
  })();
  return frames;
});
for (let round = 0; round < ROUNDS; round++) {
  await page.mouse.move(350 + 230 * round, 300);
  for (const [key, milliseconds] of MOVES) {
    await page.keyboard.down(key);
    await page.waitForTimeout(milliseconds);
    await page.keyboard.up(key);
  }
  for (let turn = 0; turn < 40; turn++) await page.mouse.wheel(0, turn < 20 ? 120 : -120);
}
clearInterval(sampler);

const frames = await recording.jsonValue();
const requests = await page.evaluate(() =>
  performance
    .getEntriesByType("resource")
    .flatMap(({ name, duration }) => (name.includes("/api/rows") ? duration : [])),
);
console.log(`frames: ${spread(frames.slice(1).map((time, i) => time - (frames[i] ?? 0)))}`);
console.log(`requests for rows: ${spread(requests)}`);
console.log(`tab's peak memory: ${peak.toFixed(0)} MB`);
console.log(`with Chromium's code, which tabs share: ${largest((pid) => megabytes(pid, "VmHWM")).toFixed(0)} MB`);
await browser.close();
