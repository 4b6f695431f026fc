// The memory side shows the view that the address names.
// A view has `load(query)` and `draw(data, query)`; it is drawn again when a change alters what it loads.

import { byId, put } from "./dom.js";
import { button, empty } from "./parts.js";
import * as editor from "./views/editor.js";
import * as file from "./views/file.js";
import * as graph from "./views/graph.js";
import * as history from "./views/history.js";
import * as ledger from "./views/ledger.js";
import * as overview from "./views/overview.js";
import * as preview from "./views/preview.js";
import * as review from "./views/review.js";
import * as search from "./views/search.js";

const VIEWS = { overview, files: overview, file, edit: editor, graph, search, review, history, ledger, preview };
let shown = {};

export function route() {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/);
  return {
    name: Object.hasOwn(VIEWS, name) ? name : "overview",
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

export async function show() {
  const { name, query } = route();
  shown.leaving?.abort();
  const mine = (shown = { view: VIEWS[name], query, leaving: new AbortController() });
  byId("view").ariaBusy = "true";
  if (!(await draw(mine))) return;
  byId("view").scrollTop = 0;
  if (!document.activeElement.matches("input, textarea")) byId("view").focus({ preventScroll: true });
  if (!mine.failed) mine.view.arrived?.(byId("view"), query);
}

/** Redraws the view. One that `stays`, or is being typed in, is never replaced under the person's hands. */
export async function update() {
  if (shown.view.stays && !shown.failed) await byId("view").firstChild?.changed?.();
  else if (!byId("view").querySelector("textarea")) await draw(shown);
}

export async function glance() {
  const { view, data, failed } = shown;
  if (view.glance && data && !failed) await draw(shown, () => view.glance(data).catch(() => data));
}

async function draw(mine, load = mine.view.load) {
  const turn = (mine.turn = {});
  const data = await load(mine.query).catch((error) => error);
  if (mine !== shown) return false;
  const failed = data instanceof Error;
  const print = failed ? data.message : JSON.stringify(data);
  if (print !== mine.print && (turn === mine.turn || !mine.print)) {
    const again = Boolean(mine.print);
    Object.assign(mine, { data, failed, print });
    replace(byId("view"), failed ? failure(data) : mine.view.draw(data, mine.query, mine.leaving.signal), again);
  }
  byId("view").ariaBusy = null;
  return true;
}

/** Replaces the content, keeping the focus and, where the view is only drawn `again`, whatever was open. */
function replace(view, content, again) {
  const focused = view.contains(document.activeElement) && keyOf(document.activeElement);
  const open = again ? [...view.querySelectorAll("details[open] > summary")].map(keyOf) : [];
  put(view, content);
  for (const summary of view.querySelectorAll("summary"))
    if (open.includes(keyOf(summary))) summary.parentElement.open = true;
  if (!focused) return;
  const controls = [...view.querySelectorAll("a, button, input, summary, [tabindex]")];
  (controls.find((control) => keyOf(control) === focused) ?? view).focus({ preventScroll: true });
}

/** Identifies a control across redraws. `data-key` tells one card's Accept from another's. */
const keyOf = (control) =>
  [control.closest("[data-key]")?.dataset.key, control.tagName, control.href || control.value || control.textContent].join();

function failure(error) {
  const missing = error.kind === "NotFound";
  const action = missing ? button("Go to the overview", () => (location.hash = "overview")) : button("Try again", show);
  return empty(
    missing ? "search" : "alert",
    missing ? "Nothing is here" : "That could not be shown",
    error.message,
    action,
  );
}
