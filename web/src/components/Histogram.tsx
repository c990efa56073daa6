// How durations are spread. Each bar's are twice as long as those of the one before.
import type { Bin } from "../api/reports";
import { formatCount, formatDuration } from "../logic/format";
import { barsOf, marksOf } from "../logic/histogram";

/** With fewer bins, a bar's count fits above it. */
const MOST_COUNTED = 12;

const percent = (share: number) => `${100 * share}%`;

/** One path, since a table has hundreds. The rows of a table share `axis`, so that they can be compared. */
export function SmallHistogram({ bins, axis }: { bins: Bin[]; axis: Bin[] }) {
  const outline = barsOf(bins, axis).map(({ slot, height }) => `M${slot} 1h.85v-${height.toFixed(2)}h-.85z`);
  return (
    <svg class="small-histogram" viewBox={`0 0 ${axis.length} 1`} preserveAspectRatio="none" aria-hidden="true">
      <path d={outline.join("")} />
    </svg>
  );
}

export function Histogram({ bins }: { bins: Bin[] }) {
  const bars = barsOf(bins, bins);
  const tallest = bars.find((bar) => bar.height === 1);
  return (
    <figure class="histogram">
      <div class="bars">
        {bars.map((bar) => {
          const label = `${formatDuration(bar.from)} to ${formatDuration(bar.to)}: ${formatCount(bar.count, "case")}`;
          const isCounted = bar === tallest || (bins.length <= MOST_COUNTED && bar.count < 10_000);
          return (
            <div
              key={bar.slot}
              role="img"
              aria-label={label}
              title={label}
              style={{ left: percent(bar.slot / bins.length), width: percent(1 / bins.length) }}
            >
              {isCounted && <small>{bar.count.toLocaleString("en-US")}</small>}
              <span style={{ height: percent(bar.height) }} />
            </div>
          );
        })}
      </div>
      <div class="marks">
        {marksOf(bins).map(({ ns, at }) => (
          <small key={ns} style={{ left: percent(at) }}>
            {formatDuration(ns)}
          </small>
        ))}
      </div>
      <figcaption class="muted">Cases by duration, which doubles with each bar</figcaption>
    </figure>
  );
}
