// The chosen row of a report: its histogram, and links to its worst cases.
import type { ReportRow, WorstCase } from "../api/reports";
import { formatCount, formatDuration, formatTime } from "../logic/format";
import { goToPlace, reveal } from "../viewer/navigation";
import { Histogram } from "./Histogram";
import { useViewer } from "./hooks";

function Case({ worst, row }: { worst: WorstCase; row: ReportRow }) {
  const viewer = useViewer("place");
  const { name, begin, duration, track, thread, detail } = worst;
  const { place, report } = viewer.state;
  const end = begin + duration;
  const follow = () => {
    // A span's case names its thread, and is drawn on one of the rows under that.
    const deepest = report === "spans" ? viewer.spans.get(track ?? -1)?.at(-1) : undefined;
    if (deepest !== undefined) reveal(viewer, deepest);
    goToPlace(viewer, { track, begin, end });
  };
  const words = [name !== row.name && name !== thread && name, detail].filter(Boolean).join(" ");
  return (
    <li>
      <button
        type="button"
        aria-current={place?.track === track && place.begin === begin && place.end === end}
        title="Show its place"
        onClick={follow}
      >
        <span class="link">
          <b>{formatDuration(duration)}</b> at {formatTime(begin, 1000)}
        </span>{" "}
        <span>{thread}</span> <span class="muted">{words}</span>
      </button>
    </li>
  );
}

export function ReportCases({ row, name }: { row: ReportRow; name: string }) {
  return (
    <section class="side" aria-label="The chosen row">
      <p>
        <b>{name}</b> <span class="muted">{formatCount(row.count, "case")}</span>
      </p>
      {row.count === 0 ? (
        <p class="muted">No case has both its ends recorded, so there are no durations.</p>
      ) : (
        <>
          <Histogram bins={row.histogram} />
          <h3>Worst cases</h3>
          <ul class="cases">
            {row.worst.map((worst, i) => (
              <Case key={i} worst={worst} row={row} />
            ))}
          </ul>
        </>
      )}
    </section>
  );
}
