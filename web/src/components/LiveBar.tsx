// The state of a live source, its figures, and what can be done with it.
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import type { Follower } from "../live/follower";
import { formatCount } from "../logic/format";
import type { Live } from "../viewer/state";
import { useViewer } from "./hooks";
import { IconButton } from "./Icon";
import { LiveFigures } from "./LiveFigures";

function Mode({ live: { mode, figures, eventsAtHold } }: { live: Live }) {
  const name = figures.ending !== null ? "Ended" : mode === "following" ? "Live" : "Held";
  const since = mode === "following" ? 0 : figures.events - eventsAtHold;
  return (
    <p class="mode">
      <b class={name.toLowerCase()} role="status">
        {name}
      </b>
      {mode === "preparing" ? (
        <span title="All that was kept is being indexed. Zooming and panning work meanwhile.">preparing…</span>
      ) : (
        since > 0 && <span title="These have come since the picture stopped">{formatCount(since, "event")} since</span>
      )}
    </p>
  );
}

function Switch({ live: { mode, figures, eventsAtHold }, follower }: { live: Live; follower: Follower }) {
  const isFollowing = mode === "following";
  return (
    <button
      type="button"
      class="button switch"
      disabled={!isFollowing && figures.ending !== null && figures.events === eventsAtHold}
      title={isFollowing ? "Stop the picture, and look at all that was kept (L)" : "Go back to the present (L)"}
      onClick={() => (isFollowing ? follower.hold() : follower.follow())}
    >
      {isFollowing ? "Hold" : "Follow"}
    </button>
  );
}

type Saved = { path: string } | { error: string };

function SavedLine({ saved, onClose }: { saved: Saved; onClose: () => void }) {
  const viewer = useViewer();
  return (
    <p class="live-line" role="status">
      {"path" in saved ? (
        <>
          Saved as <code>{saved.path}</code>
          <button type="button" class="button" onClick={() => void viewer.copy(saved.path)}>
            Copy
          </button>
        </>
      ) : (
        <span class="failed">Not saved: {saved.error}</span>
      )}
      <IconButton icon="close" label="Dismiss" onClick={onClose} />
    </p>
  );
}

export function LiveBar() {
  const { state, follower } = useViewer("live");
  const [saved, setSaved] = useState<Saved | "saving" | null>(null);
  const { live } = state;
  if (!live || !follower) return null;
  const { trouble, ending } = live.figures;
  const save = () => {
    setSaved("saving");
    follower.save().then(
      (path) => setSaved({ path }),
      (error: unknown) => setSaved({ error: messageOf(error) }),
    );
  };
  return (
    <section class="live-bar" aria-label="Live source" aria-busy={live.mode === "preparing"}>
      <div class="live-line">
        <Switch live={live} follower={follower} />
        <Mode live={live} />
        <LiveFigures figures={live.figures} />
        <p class="remarks" title={[ending, trouble].filter(Boolean).join("\n")}>
          {ending !== null && <span>{ending}</span>}
          {trouble !== null && trouble !== ending && <span class="trouble">{trouble}</span>}
        </p>
        <button
          type="button"
          class="button"
          disabled={saved === "saving"}
          title="Write all that is kept as a CTF trace, in the folder where sillage view runs"
          onClick={save}
        >
          {saved === "saving" ? "Saving…" : "Save"}
        </button>
      </div>
      {live.failure !== null && (
        <p class="live-line" role="alert">
          <span class="failed">What was kept cannot be shown: {live.failure}</span>
          <button type="button" class="button" onClick={() => follower.hold()}>
            Try again
          </button>
        </p>
      )}
      {saved && saved !== "saving" && <SavedLine saved={saved} onClose={() => setSaved(null)} />}
    </section>
  );
}
