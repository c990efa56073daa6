// An answer as plain text, to paste elsewhere.
import type { Claim, Why } from "../api/why";
import { formatDuration, formatTime } from "./format";
import { length, type Span } from "./span";

export function timesText({ begin, end }: Span): string {
  return `${formatTime(begin)} to ${formatTime(end)}`;
}

export function statesText({ states }: Why): string {
  return states.map(([word, ns]) => `${word} ${formatDuration(ns)}`).join(", ");
}

/** Laid out as `sillage why` prints it. */
export function whyText(why: Why, thread: string): string {
  const paragraph = (claims: Claim[]) => [
    ...claims.map(({ depth, text }) => "  ".repeat(depth) + text),
    ...claims.map((claim) => `  * ${timesText(claim)}  ${claim.evidence}`),
  ];
  const blocks = [
    [`${thread}, ${formatDuration(length(why))} from ${timesText(why)}`, statesText(why)],
    ...why.paragraphs.map(paragraph),
    why.rest === null ? [] : [why.rest],
    why.notes.map((note) => `note: ${note}`),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join("\n")}\n` : [])).join("\n");
}
