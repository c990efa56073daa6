import { formatCount, formatDuration } from "../logic/format";
import { switchTheme } from "../viewer/theme";
import { useViewer } from "./hooks";
import { IconButton, Logo } from "./Icon";
import { Search } from "./Search";

/** The rest are in the notes. */
const FACTS_SHOWN = 3;

export function TopBar() {
  const viewer = useViewer("isDark");
  const { title, facts, duration, events } = viewer.timeline;
  const { isDark } = viewer.state;
  return (
    <header class="top-bar">
      <Logo />
      <h1 title={title}>{title}</h1>
      <p class="facts" title={facts.map(([label, text]) => `${label}: ${text}`).join("\n")}>
        <span>{formatDuration(duration)}</span>
        <span>{formatCount(events, "event")}</span>
        {facts.slice(0, FACTS_SHOWN).map(([label, text]) => (
          <span key={label} title={label}>
            {text}
          </span>
        ))}
      </p>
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
