// Hearing of changes. A hidden tab hangs up, so that the server stops polling and the browser keeps a connection free.

import { stream } from "./api.js";
import { byId } from "./dom.js";
import { toast } from "./parts.js";

const RETRY_MILLISECONDS = 2000;
let line = null;
let redraw = async () => {};
let glance = async () => {};
let running = null;
let again = false;

/** Calls `quick` and `whole` when files change. `quick` never waits for a redraw that is under way. */
export function listen(quick, whole) {
  [glance, redraw] = [quick, whole];
  document.addEventListener("visibilitychange", connect);
  connect();
}

/** Redraws the page. Changes that come during a redraw are gathered into one more. */
export async function refresh() {
  again = true;
  running ??= (async () => {
    while (again) {
      again = false;
      await redraw().catch(() => {}); // each part shows its own failure
    }
    running = null;
  })();
  await running;
}

async function connect() {
  line?.abort();
  if (document.hidden) return;
  const { signal } = (line = new AbortController());
  const changed = () => {
    byId("offline").hidden = true;
    glance().then(refresh);
  };
  while (!signal.aborted) {
    await stream("changes", null, { changed, notice: (text) => toast(text, { tone: "warn" }) }, signal).catch(() => {});
    if (signal.aborted) return;
    byId("offline").hidden = false;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}
