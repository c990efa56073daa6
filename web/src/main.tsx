import { render } from "preact";
import { Client, messageOf } from "./api/client";
import { NO_FIGURES } from "./api/live";
import type { Status } from "./api/types";
import { App } from "./components/App";
import { Failure, Progress, Waiting } from "./components/Splash";
import { Follower } from "./live/follower";
import { loadFirst } from "./live/load";
import { sleep } from "./logic/latest";
import { loadSections } from "./logic/sections";
import { Frame } from "./viewer/frame";
import { followKeys } from "./viewer/keys";
import { followPointer } from "./viewer/selection";
import { applyTheme, followTheme } from "./viewer/theme";
import { followUrl } from "./viewer/url";
import { Viewer } from "./viewer/viewer";

const POLL_MILLISECONDS = 100;

async function whenReady(client: Client, root: Element): Promise<Status> {
  for (;;) {
    const status = await client.status();
    document.title = `${status.title} · Sillage`;
    if (status.phase === "failed") throw new Error(status.error ?? "The trace could not be indexed.");
    if (status.live) render(<Waiting status={status} />, root);
    if (status.phase === "ready") return status;
    if (!status.live) render(<Progress status={status} />, root);
    await sleep(POLL_MILLISECONDS);
  }
}

async function open(client: Client, { live }: Status): Promise<Viewer> {
  if (!live) {
    const timeline = await client.timeline();
    return new Viewer(new Frame(client, timeline, await loadSections(client, timeline)));
  }
  const figures = { ...NO_FIGURES, ...live };
  const moving = figures.ending === null ? figures.frame : null;
  const viewer = new Viewer(await loadFirst(client.at(moving ?? (await client.hold())), moving !== null));
  viewer.follower = new Follower(viewer, client, figures);
  return viewer;
}

async function start(root: Element): Promise<void> {
  const client = new Client();
  const viewer = await open(client, await whenReady(client, root));
  client.onContact = (isReachable) => viewer.set({ isReachable });
  for (const follow of [followTheme, followUrl, followKeys, followPointer]) follow(viewer);
  render(<App viewer={viewer} />, root);
}

const root = document.getElementById("app") ?? document.body;
applyTheme("system");
start(root).catch((error: unknown) => render(<Failure message={messageOf(error)} />, root));
