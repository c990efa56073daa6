// The catalogue: a search, and one entry in full.
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import type { Entry, EntryField } from "../api/reference";
import { formatCount } from "../logic/format";
import { useViewer } from "./hooks";

/** The answer to the latest question, or why there is none. */
function useAnswer<T>(ask: (signal: AbortSignal) => Promise<T | null>, question: unknown): T | string | null {
  const [answer, setAnswer] = useState<T | string | null>(null);
  useEffect(() => {
    const abort = new AbortController();
    ask(abort.signal).then(setAnswer, (error: unknown) => abort.signal.aborted || setAnswer(messageOf(error)));
    return () => abort.abort();
  }, [question]);
  return answer;
}

function FieldRow({ field: { name, unit, meaning, declared, only, values } }: { field: EntryField }) {
  return (
    <tr>
      <th scope="row">
        {name} <span class="muted">{unit}</span>
      </th>
      <td>
        {meaning ?? declared} {only && <span class="muted">Only: {only}.</span>}
        {values.length > 0 && (
          <details>
            <summary class="muted">{formatCount(values.length, "named value")}</summary>
            {values.map((value, i) => (
              <div key={i}>
                {value.value} <b>{value.name}</b> {value.meaning}
              </div>
            ))}
          </details>
        )}
      </td>
    </tr>
  );
}

function EntryCard({ entry }: { entry: Entry }) {
  const remarks = { When: entry.when, Note: entry.note, Only: entry.only };
  return (
    <>
      <h3>{entry.name}</h3>
      <p>{entry.summary}</p>
      {Object.entries(remarks).map(
        ([label, text]) =>
          text && (
            <p key={label}>
              <b>{label}:</b> {text}
            </p>
          ),
      )}
      <table>
        <tbody>
          {entry.fields.map((field, i) => (
            <FieldRow key={i} field={field} />
          ))}
        </tbody>
      </table>
      {entry.source && <p class="muted">Source: {entry.source}</p>}
    </>
  );
}

export function Reference() {
  const viewer = useViewer("entry");
  const [words, setWords] = useState("");
  const chosen = viewer.state.entry;
  const found = useAnswer((signal) => viewer.client.reference(words, signal), words);
  const entry = useAnswer(async (signal) => chosen && (await viewer.client.entry(chosen, signal)), chosen);
  return (
    <div class="reference">
      <nav>
        <input
          type="search"
          aria-label="Search the reference"
          placeholder="Search all events, fields and values"
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        {typeof found === "string" ? (
          <p class="notice">{found}</p>
        ) : (
          found && (
            <div class="hits">
              <p class="muted">
                {words.trim()
                  ? formatCount(found.total, "result")
                  : `The trace declares ${formatCount(found.total, "event")}`}
                {found.total > found.hits.length && `; the first ${found.hits.length} are here`}
              </p>
              {found.hits.map(({ name, system, summary, field }, i) => (
                <button
                  key={i}
                  type="button"
                  aria-current={chosen?.name === name && chosen.system === system}
                  onClick={() => viewer.set({ entry: { name, system } })}
                >
                  <b>{name}</b>
                  {field && `.${field}`} <span class="muted">{summary ?? "Undocumented"}</span>
                </button>
              ))}
            </div>
          )
        )}
      </nav>
      <article>
        {typeof entry === "string" ? (
          <p class="notice">{entry}</p>
        ) : entry ? (
          <EntryCard entry={entry} />
        ) : (
          <p class="muted">Choose an event to see what it and each of its fields mean.</p>
        )}
      </article>
    </div>
  );
}
