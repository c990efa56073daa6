// Why a thread waited, in the server's sentences, and the threads on its path.
import type { Claim, Why } from "../api/why";
import { formatCount, formatDuration, formatPercent, formatTime } from "../logic/format";
import type { Path } from "../logic/path";
import { frame, length } from "../logic/span";
import { statesText, timesText, whyText } from "../logic/whyText";
import { goToPlace, show } from "../viewer/navigation";
import { clearWhy } from "../viewer/why";
import { useViewer } from "./hooks";
import { PathSwatch } from "./Swatch";
import { TrackLink } from "./TrackLink";

const INDENT = 16;
const THREADS_LISTED = 50;

function Sentence({ claim }: { claim: Claim }) {
  const viewer = useViewer("place");
  return (
    <li style={{ paddingLeft: claim.depth * INDENT }}>
      <button
        type="button"
        class="link"
        aria-current={viewer.state.place === claim}
        title={`Show ${timesText(claim)}`}
        onClick={() => goToPlace(viewer, claim)}
      >
        {claim.text}
      </button>{" "}
      <small class="muted">
        {formatTime(claim.begin, 1000)} · {claim.evidence}
      </small>
    </li>
  );
}

function Threads({ answer, path: { threads } }: { answer: Why; path: Path }) {
  return (
    <section class="side" aria-label="On the path">
      <h3>
        <PathSwatch /> On the path
      </h3>
      {threads.slice(0, THREADS_LISTED).map(([track, ns]) => (
        <p key={track} class="share">
          <TrackLink track={track} />
          <span>{formatDuration(ns)}</span>
          <span class="muted">{formatPercent(ns / length(answer))}</span>
        </p>
      ))}
      {threads.length > THREADS_LISTED && (
        <p class="muted">and {formatCount(threads.length - THREADS_LISTED, "more thread")}</p>
      )}
      {answer.is_coarse && (
        <p class="caution">
          The path has too many pieces, so the briefest are drawn and summed here with their neighbours. A shorter range
          shows them all.
        </p>
      )}
    </section>
  );
}

function Answer({ answer, path }: { answer: Why; path: Path }) {
  const viewer = useViewer();
  const copy = () => viewer.copy(whyText(answer, viewer.timeline.tracks[answer.track]?.label ?? ""));
  return (
    <>
      <p class="toolbar">
        <TrackLink track={answer.track} time={answer.begin} />
        <b>{formatDuration(length(answer))}</b>
        <span>{statesText(answer)}</span>
        <span class="muted">{timesText(answer)}</span>
        <button type="button" class="link" onClick={() => show(viewer, frame(answer))}>
          Fit
        </button>
        <button type="button" class="link" onClick={() => void copy()}>
          Copy
        </button>
        <button type="button" class="link" onClick={() => clearWhy(viewer)}>
          Clear
        </button>
      </p>
      <div class="split">
        <div class="sentences">
          {answer.paragraphs.map((claims, i) => (
            <ul key={i}>
              {claims.map((claim, k) => (
                <Sentence key={k} claim={claim} />
              ))}
            </ul>
          ))}
          {answer.rest !== null && <p>{answer.rest}</p>}
          {answer.notes.map((note, i) => (
            <p key={i} class="note">
              {note}
            </p>
          ))}
        </div>
        <Threads answer={answer} path={path} />
      </div>
    </>
  );
}

export function WhyDetails() {
  const { question, why, whyError } = useViewer("question", "why", "whyError").state;
  if (!question) {
    return (
      <p class="placeholder">
        Click a wait on a thread's row, or drag along one thread, then press <kbd>Y</kbd> to see what it waited for.
      </p>
    );
  }
  return (
    <div class="why" aria-busy={!why && whyError === null}>
      {why ? (
        <Answer {...why} />
      ) : whyError === null ? (
        <p class="placeholder" role="status">
          <progress /> Following the path. The first question reads the whole trace.
        </p>
      ) : (
        <p class="error" role="alert">
          There is no answer: {whyError}
        </p>
      )}
    </div>
  );
}
