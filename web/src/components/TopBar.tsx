import type { Axis } from "../api/calls";
import { formatCount, formatDuration } from "../logic/format";
import { length } from "../logic/span";
import { switchAxis } from "../viewer/calls";
import { switchTheme } from "../viewer/theme";
import { useViewer } from "./hooks";
import { IconButton, Logo } from "./Icon";
import { Search } from "./Search";

/** The rest are in the notes. */
const FACTS_SHOWN = 3;

function AxisSwitch() {
  const viewer = useViewer("axis");
  const choice = (axis: Axis, label: string, hint: string) => {
    const [isCurrent, exists] = [viewer.state.axis === axis, viewer.limits.axes.includes(axis)];
    return (
      <button
        type="button"
        aria-pressed={isCurrent}
        disabled={!exists}
        title={exists ? `${hint} (I)` : "This trace has no times"}
        onClick={() => isCurrent || void switchAxis(viewer)}
      >
        {label}
      </button>
    );
  };
  return (
    <div class="axis-switch" role="group" aria-label="Axis">
      {choice("time", "Time", "Draw the calls along time")}
      {choice("instructions", "Instructions", "Draw each call as wide as the instructions that it ran")}
    </div>
  );
}

export function TopBar() {
  const viewer = useViewer("isDark");
  const { title, facts, duration, events, calls } = viewer.timeline;
  const instructions = viewer.charts.threads.reduce((sum, thread) => sum + thread.instructions, 0);
  const { isDark } = viewer.state;
  return (
    <header class="top-bar">
      <Logo />
      <h1 title={title}>{title}</h1>
      <p class="facts" title={facts.map(([label, text]) => `${label}: ${text}`).join("\n")}>
        {viewer.limits.axes.includes("time") && !viewer.isMoving && (
          <span>{formatDuration(calls ? length(viewer.limits.bounds) : duration)}</span>
        )}
        {calls && <span>{formatCount(instructions, "instruction")}</span>}
        {(events > 0 || !calls) && !viewer.isMoving && <span>{formatCount(events, "event")}</span>}
        {facts.slice(0, FACTS_SHOWN).map(([label, text]) => (
          <span key={label} title={label}>
            {text}
          </span>
        ))}
      </p>
      {calls && <AxisSwitch />}
      <Search />
      <IconButton
        icon={isDark ? "sun" : "moon"}
        label={isDark ? "Light theme" : "Dark theme"}
        onClick={() => switchTheme(viewer)}
      />
      <IconButton icon="help" label="Mouse and keys (?)" onClick={() => viewer.set({ showsHelp: true })} />
    </header>
  );
}
