import type { Field, TraceEvent } from "../api/types";
import { formatTime } from "../logic/format";
import { useViewer } from "./hooks";
import { TrackLink } from "./TrackLink";

/** The first sentence, which opens to the rest. */
function Meaning({ text }: { text: string }) {
  const end = text.search(/\. (?=[A-Z])/) + 1;
  if (end === 0) return <>{text}</>;
  return (
    <details>
      <summary>{text.slice(0, end)}</summary>
      {text.slice(end)}
    </details>
  );
}

function FieldRow({ field: { name, raw, reading, meaning, unit } }: { field: Field }) {
  return (
    <tr>
      <th scope="row">{name}</th>
      <td class="value">
        {raw} {reading ? <span class="reading">({reading})</span> : unit && <span class="muted">{unit}</span>}
      </td>
      <td class="muted">{meaning && <Meaning text={meaning} />}</td>
    </tr>
  );
}

/** An event with each of its fields explained. */
export function EventCard({ event }: { event: TraceEvent }) {
  const viewer = useViewer();
  const lookUp = () => viewer.set({ tab: "reference", entry: { name: event.name, system: null } });
  return (
    <article class="event">
      <p class="event-title">
        <b>{event.name}</b>
        {event.time !== null && <span>{formatTime(event.time)}</span>}
        {event.cpu !== null && <span>CPU {event.cpu}</span>}
        {event.track === null ? (
          <span>{event.thread}</span>
        ) : (
          <TrackLink track={event.track} time={event.time ?? undefined} />
        )}
      </p>
      <p>
        {event.summary ?? <span class="muted">Undocumented.</span>}{" "}
        <button type="button" class="link" onClick={lookUp}>
          Reference
        </button>
      </p>
      <table>
        <tbody>
          {event.fields.map((field, i) => (
            <FieldRow key={i} field={field} />
          ))}
        </tbody>
      </table>
    </article>
  );
}
