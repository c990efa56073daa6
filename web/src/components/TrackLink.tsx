import type { TrackId } from "../api/types";
import { bringIntoView, reveal } from "../viewer/navigation";
import { useViewer } from "./hooks";

/** A row's name, which brings that row, and `time`, in sight. */
export function TrackLink({ track, time }: { track: TrackId; time?: number }) {
  const viewer = useViewer();
  const follow = () => {
    reveal(viewer, track);
    if (time !== undefined) bringIntoView(viewer, time);
  };
  return (
    <button type="button" class="link" title="Show this row" onClick={follow}>
      {viewer.timeline.tracks[track]?.label}
    </button>
  );
}
