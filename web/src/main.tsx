import { render } from "preact";
import { Client, messageOf } from "./api/client";
import { App } from "./components/App";
import { Failure, Progress } from "./components/Splash";
import { sleep } from "./logic/latest";
import { loadSections } from "./logic/sections";
import { followKeys } from "./viewer/keys";
import { followPointer } from "./viewer/selection";
import { applyTheme, followTheme } from "./viewer/theme";
import { followUrl } from "./viewer/url";
import { Viewer } from "./viewer/viewer";

const POLL_MILLISECONDS = 100;

async function start(root: Element): Promise<void> {
  const client = new Client();
  for (;;) {
    const status = await client.status();
    document.title = `${status.title} · Sillage`;
    if (status.phase === "failed") throw new Error(status.error ?? "The trace could not be indexed.");
    if (status.phase === "ready") break;
    render(<Progress status={status} />, root);
    await sleep(POLL_MILLISECONDS);
  }
  const timeline = await client.timeline();
  timeline.losses.sort((a, b) => a.begin - b.begin);
  const viewer = new Viewer(client, timeline, await loadSections(client, timeline));
  for (const follow of [followTheme, followUrl, followKeys, followPointer]) follow(viewer);
  render(<App viewer={viewer} />, root);
}

const root = document.getElementById("app") ?? document.body;
applyTheme("system");
start(root).catch((error: unknown) => render(<Failure message={messageOf(error)} />, root));
