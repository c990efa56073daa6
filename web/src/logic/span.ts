// Stretches of time, and moving the visible one.

export interface Span {
  begin: number;
  end: number;
}

/** The closest zoom, in nanoseconds across the view. */
export const SHORTEST_VIEW = 20;

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

export function length(span: Span): number {
  return span.end - span.begin;
}

export function contains(span: Span, time: number): boolean {
  return span.begin <= time && time <= span.end;
}

export function overlaps(a: Span, b: Span): boolean {
  return a.begin <= b.end && b.begin <= a.end;
}

export function wholeTrace(duration: number): Span {
  return { begin: 0, end: Math.max(duration, SHORTEST_VIEW) };
}

/** The nearest view that lies within `bounds`. */
export function confine(view: Span, bounds: Span): Span {
  const size = clamp(length(view), SHORTEST_VIEW, length(bounds));
  const begin = clamp(view.begin + (length(view) - size) / 2, bounds.begin, bounds.end - size);
  return { begin, end: begin + size };
}

/** Scales the view by `factor`, keeping still the point that is the fraction `anchor` across it. */
export function zoom(view: Span, factor: number, anchor: number, bounds: Span): Span {
  const size = clamp(length(view) * factor, SHORTEST_VIEW, length(bounds));
  const begin = view.begin + (length(view) - size) * anchor;
  return confine({ begin, end: begin + size }, bounds);
}

export function shift(view: Span, by: number): Span {
  return { begin: view.begin + by, end: view.end + by };
}

export function centreOn(view: Span, time: number): Span {
  return shift(view, time - (view.begin + view.end) / 2);
}

/** A view of `span` with some air on each side. A mark gets a microsecond. */
export function frame(span: Span): Span {
  const margin = length(span) / 8 || 500;
  return { begin: span.begin - margin, end: span.end + margin };
}

export function xOf(view: Span, width: number, time: number): number {
  return ((time - view.begin) / length(view)) * width;
}

export function timeAt(view: Span, width: number, x: number): number {
  return view.begin + (x / width) * length(view);
}
