// The whole page, until the timeline can be shown.
import type { Status } from "../api/types";
import { Logo } from "./Icon";

function megabytes(bytes: number): string {
  return Math.round(bytes / 1e6).toLocaleString("en-US");
}

export function Progress({ status: { title, done, total } }: { status: Status }) {
  return (
    <div class="splash">
      <Logo />
      <h1>Indexing {title}</h1>
      {total > 0 ? <progress max={total} value={done} aria-label="Indexing" /> : <progress aria-label="Indexing" />}
      <p>
        {total > 0
          ? `${Math.floor((100 * done) / total)}% · ${megabytes(done)} of ${megabytes(total)} MB`
          : "Opening the trace"}
      </p>
    </div>
  );
}

/** For a live source. */
export function Waiting({ status: { title, phase, live } }: { status: Status }) {
  const { trouble, ending } = live ?? {};
  const isOver = phase !== "ready" && Boolean(ending);
  return (
    <div class="splash">
      <Logo />
      <h1>
        {phase === "ready" ? "Opening" : isOver ? "No events came from" : "Waiting for events from"} {title}
      </h1>
      {!isOver && <progress aria-label="Waiting" />}
      {ending && <p>{ending}</p>}
      {trouble && trouble !== ending && <p>{trouble}</p>}
    </div>
  );
}

export function Failure({ message }: { message: string }) {
  return (
    <div class="splash" role="alert">
      <Logo />
      <h1>The timeline cannot be shown</h1>
      <p>{message}</p>
    </div>
  );
}
