// Runs the real binary, and drives its page.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Writable } from "node:stream";
import { after, type TestContext } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import type { Timeline } from "../src/api/types";
import { extents } from "../src/logic/charts";
import { fromHash } from "../src/logic/hash";
import { ROW_HEIGHT } from "../src/logic/layout";
import { xOf, type Span } from "../src/logic/span";
import { launchChromium, settle } from "./browser";

export const scratch = mkdtempSync(join(tmpdir(), "sillage-web-"));
const browser = await launchChromium();
const stops: (() => Promise<void>)[] = [];

after(async () => {
  await browser.close();
  await Promise.all(stops.map((stop) => stop()));
  rmSync(scratch, { recursive: true });
});

export interface Server {
  url: string;
  stdin: Writable;
  stop: () => Promise<void>;
}

export function serve(trace: string, ...flags: string[]): Promise<Server> {
  return serveIn(".", trace, ...flags);
}

export async function serveIn(cwd: string, trace: string, ...flags: string[]): Promise<Server> {
  const child = spawn(
    resolve(process.env.SILLAGE ?? "../target/release/sillage"),
    ["view", trace, "--no-open", "--port", "0", ...flags],
    {
      cwd,
      env: { ...process.env, SILLAGE_CACHE_DIR: join(scratch, "cache") },
    },
  );
  let log = "";
  child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
  const closed = once(child, "close");
  const stop = async () => {
    child.kill();
    await closed;
  };
  stops.push(stop);
  const failed = closed.then(() => assert.fail(`sillage view ended: ${log}`));
  const [url] = (await Promise.race([once(createInterface(child.stdout), "line"), failed])) as [string];
  return { url, stdin: child.stdin, stop };
}

/** A tab that fails its test on a script error, a breach of the security policy or a request to anywhere else. */
export async function newTab(t: TestContext, server: Server, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  const faults: string[] = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

export class Driver {
  /** Whether reading pixels first waits for the rows to load. */
  waitsForData = true;

  constructor(
    readonly page: Page,
    readonly timeline: Timeline,
  ) {}

  static async open(t: TestContext, server: Server, hash = "", options?: BrowserContextOptions): Promise<Driver> {
    const page = await newTab(t, server, options);
    await page.goto(server.url + hash);
    await settle(page);
    return new Driver(page, (await (await fetch(`${server.url}api/timeline`)).json()) as Timeline);
  }

  /** The names of the rows in sight. */
  rows(): Promise<string[]> {
    return this.page.locator(".line.row").allTextContents();
  }

  row(name: string) {
    return this.page.locator(".line.row", { hasText: name }).first();
  }

  /** The view, once the URL shows one that passes `accept`. */
  async view(accept: (view: Span) => boolean = () => true): Promise<Span> {
    const read = (hash: string) => fromHash(hash, { ...extents(this.timeline), tracks: 0, groups: 0, threads: 0 }).view;
    await this.page.waitForURL((url) => accept(read(url.hash)));
    return read(new URL(this.page.url()).hash);
  }

  async pointAt(name: string, time: number): Promise<[x: number, y: number]> {
    const [row, plot] = [await this.row(name).boundingBox(), await this.page.locator(".plot").boundingBox()];
    assert.ok(row && plot);
    return [plot.x + xOf(await this.view(), plot.width, time), row.y + ROW_HEIGHT / 2];
  }

  async drag(from: [number, number], to: [number, number]): Promise<void> {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 3 });
    await this.page.mouse.up();
  }

  /** How many device pixels of a row have a state's colour. */
  async pixelsOf(name: string, stateId: string, theme: 0 | 1 = 0): Promise<number> {
    const color = this.timeline.states.find((state) => state.id === stateId)?.colors[theme];
    assert.ok(color);
    return (await this.pixels(name)).filter((pixel) => pixel === parseInt(color.slice(1), 16)).length;
  }

  /** A row's device pixels, as 0xrrggbb. */
  async pixels(name: string): Promise<number[]> {
    if (this.waitsForData) await settle(this.page);
    return this.row(name).evaluate((label) => {
      const canvas = document.querySelector<HTMLCanvasElement>(".plot canvas");
      if (!canvas) return [];
      const { top, height } = label.getBoundingClientRect();
      const y = (top - canvas.getBoundingClientRect().top) * devicePixelRatio;
      const image = canvas.getContext("2d")?.getImageData(0, y, canvas.width, height * devicePixelRatio);
      const bytes = new DataView(image?.data.buffer ?? new ArrayBuffer(0));
      return Array.from({ length: bytes.byteLength / 4 }, (_, i) => bytes.getUint32(4 * i) >>> 8);
    });
  }
}
