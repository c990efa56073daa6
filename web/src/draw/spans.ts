// Spans take their colour from their name, as the calls of a chart do.
import type { StateId, Timeline } from "../api/types";
import type { State } from "../viewer/state";
import { shadeOf } from "./chart";
import { inkOn, mix, toCss, type Pixel } from "./color";
import { brushes, FADING, type Brush } from "./palette";

/** The brush of a bar that is wide enough to have its own. */
export type Tint = (state: StateId, value: number) => Brush | undefined;

/** The states' brushes, and the means to tell one span from another. */
export function rowBrushes(
  { states, labels }: Pick<Timeline, "states" | "labels">,
  { isDark, colors, highlight }: Pick<State, "isDark" | "colors" | "highlight">,
): { palette: Brush[]; tint: Tint } {
  const recolor = (brush: Brush, full: Pixel): Brush => ({
    ...brush,
    color: brush.isFaded ? mix(full, colors.ground, FADING) : full,
    ink: toCss(inkOn(full)),
  });
  const palette = brushes(states, isDark, colors.ground, highlight).map((brush, state) => {
    const id = states[state]?.id;
    // Spans that share a pixel have no one name.
    if (id === "span") return recolor(brush, shadeOf("many", "", isDark));
    return id === "no-span" ? recolor(brush, colors.grid) : brush;
  });
  const span = states.findIndex(({ id }) => id === "span");
  const named = new Map<number, Brush>();
  const tint: Tint = (state, value) => {
    const [brush, name] = [palette[state], state === span ? labels[value] : undefined];
    if (!brush || name === undefined) return brush;
    const own = named.get(value) ?? recolor(brush, shadeOf("call", name, isDark));
    named.set(value, own);
    return own;
  };
  return { palette, tint };
}
