import { useMemo, useRef, useState } from "preact/hooks";
import { LANE } from "../api/calls";
import type { Place } from "../logic/eventPages";
import { formatCount } from "../logic/format";
import { search, type Match } from "../logic/search";
import { overlaps } from "../logic/span";
import { goToFunction, revealLane, showOn } from "../viewer/calls";
import { bringIntoView, reveal } from "../viewer/navigation";
import { goToOccurrence } from "../viewer/occurrences";
import { useViewer } from "./hooks";
import { Icon, IconButton } from "./Icon";

const MATCHES_OF_A_KIND = 8;

export function Search() {
  const viewer = useViewer();
  const { timeline } = viewer;
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [current, setCurrent] = useState(0);
  const { matches, more } = useMemo(() => search(timeline, text, MATCHES_OF_A_KIND), [timeline, text]);
  const isEventName = timeline.event_names.includes(text);
  const isListed = isOpen && text.trim() !== "";

  const choose = (match: Match, direction: Place["direction"]) => {
    setOpen(false);
    if (match.function !== undefined || match.thread !== undefined) {
      if (match.function !== undefined) void goToFunction(viewer, match.function);
      if (match.thread !== undefined) revealLane(viewer, { thread: match.thread, lane: LANE.outermost });
      input.current?.blur();
      return;
    }
    if (viewer.state.axis !== "time" && viewer.limits.axes.includes("time")) showOn(viewer, "time");
    const track = timeline.tracks[match.track ?? -1];
    if (match.track !== null && track) {
      reveal(viewer, match.track);
      if (!overlaps(track, viewer.state.view)) bringIntoView(viewer, track.begin);
      input.current?.blur();
    } else {
      setText(match.text);
      viewer.whenStill(() => void goToOccurrence(viewer, match.text, direction));
    }
  };

  const kindOf = (match: Match) => {
    const calls = timeline.calls?.functions[match.function ?? -1]?.[1];
    if (calls !== undefined) return formatCount(calls, "call");
    const kind = timeline.kinds.find((kind) => kind.id === timeline.tracks[match.track ?? -1]?.kind);
    return kind?.title ?? (match.thread === undefined ? "Event" : "Thread");
  };
  const purpose = timeline.calls ? "Search functions, threads and events" : "Search threads and events";

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      setOpen(true);
      setCurrent((current + matches.length + (event.key === "ArrowDown" ? 1 : -1)) % Math.max(1, matches.length));
    } else if (event.key === "Enter") {
      const match = !isOpen && isEventName ? { text, track: null } : matches[current];
      if (match) choose(match, event.shiftKey ? "before" : "after");
    }
  };

  return (
    <div class="search">
      <Icon name="search" />
      <input
        id="search"
        ref={input}
        role="combobox"
        aria-label={purpose}
        aria-expanded={isListed}
        aria-controls="matches"
        aria-activedescendant={isListed ? `match-${current}` : undefined}
        placeholder={purpose}
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => {
          setText(event.currentTarget.value);
          setCurrent(0);
          setOpen(true);
        }}
        onFocus={(event) => {
          viewer.follower?.hold();
          event.currentTarget.select();
          setCurrent(0);
          setOpen(true);
        }}
        onBlur={() => setOpen(false)}
        onKeyDown={onKeyDown}
      />
      {isEventName ? (
        <>
          <IconButton
            icon="left"
            label="Previous occurrence (Shift+Enter)"
            onClick={() => choose({ text, track: null }, "before")}
          />
          <IconButton
            icon="right"
            label="Next occurrence (Enter)"
            onClick={() => choose({ text, track: null }, "after")}
          />
        </>
      ) : (
        <kbd>/</kbd>
      )}
      {isListed && (
        <ul id="matches" role="listbox" onMouseDown={(event) => event.preventDefault()}>
          {matches.map((match, i) => (
            <li
              key={i}
              id={`match-${i}`}
              role="option"
              aria-selected={i === current}
              onClick={() => choose(match, "after")}
            >
              <span>{match.text}</span>
              <small>{kindOf(match)}</small>
            </li>
          ))}
          {more > 0 && <li class="muted">and {more.toLocaleString("en-US")} more</li>}
          {matches.length === 0 && (
            <li class="muted">No row{timeline.calls && ", function"} or event has this in its name.</li>
          )}
        </ul>
      )}
    </div>
  );
}
