import { readThemeColors } from "../draw/palette";
import type { Theme } from "../logic/hash";
import type { State } from "./state";
import type { Viewer } from "./viewer";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** Switches the style sheet, and reads back the colours that the canvases need. */
export function applyTheme(theme: Theme): Pick<State, "isDark" | "colors"> {
  const isDark = theme === "system" ? systemIsDark.matches : theme === "dark";
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  return { isDark, colors: readThemeColors() };
}

export function followTheme(viewer: Viewer): void {
  const update = () => viewer.set(applyTheme(viewer.state.theme));
  viewer.watch(["theme"], update);
  systemIsDark.addEventListener("change", update);
}

/** Goes to the other theme; if that is the system's, the page follows the system again. */
export function switchTheme(viewer: Viewer): void {
  const wantsDark = !viewer.state.isDark;
  viewer.set({ theme: wantsDark === systemIsDark.matches ? "system" : wantsDark ? "dark" : "light" });
}
