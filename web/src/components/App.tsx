import { UNREACHABLE } from "../api/client";
import type { Viewer } from "../viewer/viewer";
import { Help } from "./Help";
import { useViewer, ViewerContext } from "./hooks";
import { Legend } from "./Legend";
import { LiveBar } from "./LiveBar";
import { Panel } from "./Panel";
import { Rows } from "./Rows";
import { Strips } from "./Strips";
import { TopBar } from "./TopBar";

function Messages() {
  const { isReachable, toast } = useViewer("isReachable", "toast").state;
  if (!isReachable) {
    return (
      <p class="toast failure" role="alert">
        {UNREACHABLE}
      </p>
    );
  }
  return toast ? (
    <p class="toast" role="status">
      {toast}
    </p>
  ) : null;
}

export function App({ viewer }: { viewer: Viewer }) {
  return (
    <ViewerContext.Provider value={viewer}>
      <div class="app">
        <TopBar />
        <main>
          <LiveBar />
          <Strips />
          <Rows />
          <Panel />
        </main>
        <Legend />
        <Messages />
        <Help />
      </div>
    </ViewerContext.Provider>
  );
}
