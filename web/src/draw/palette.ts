// The colours of a frame: the theme's from the style sheet, the states' from the server.
import type { Pattern, StateId, StateInfo } from "../api/types";
import { inkOn, mix, parseColor, toCss, type Pixel } from "./color";

export const FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Liberation Sans", sans-serif';

const THEME_COLORS = ["ground", "band", "rule", "grid", "text", "muted", "accent", "chosen", "path", "loss"] as const;
export type ThemeColors = Record<(typeof THEME_COLORS)[number], Pixel>;

/** What the legend points at. A term of the call charts goes by its id. */
export type Highlight = StateId | "loss" | "path" | `chart-${string}` | null;

/** How far towards the ground everything goes that the legend does not point at. */
export const FADING = 0.85;

export interface Brush {
  color: Pixel;
  pattern: Pattern;
  patternColor: Pixel;
  /** As a share of the row. */
  height: number;
  ink: string;
  isHighlighted: boolean;
  isFaded: boolean;
}

export function readThemeColors(): ThemeColors {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(
    THEME_COLORS.map((name) => [name, parseColor(style.getPropertyValue(`--${name}`))]),
  ) as ThemeColors;
}

export function brushes(states: StateInfo[], isDark: boolean, ground: Pixel, highlight: Highlight): Brush[] {
  return states.map((state, id) => {
    const isFaded = highlight !== null && highlight !== id;
    const full = parseColor(state.colors[isDark ? 1 : 0]);
    const fade = (color: Pixel) => (isFaded ? mix(color, ground, FADING) : color);
    // Thin bars are pale, and a pattern in the ground's colour would erase them.
    const patternColor =
      state.height < 30 && state.pattern !== "bars" ? mix(full, inkOn(ground), 0.22) : mix(full, ground, 0.45);
    return {
      color: fade(full),
      pattern: state.pattern,
      patternColor: fade(patternColor),
      height: state.height / 100,
      ink: toCss(inkOn(full)),
      isHighlighted: highlight === id,
      isFaded,
    };
  });
}
