import { get } from "./api.js";
import * as chat from "./chat/chat.js";
import { byId } from "./dom.js";
import * as frame from "./frame.js";
import { listen } from "./live.js";
import { toast } from "./parts.js";
import * as router from "./router.js";
import { drafts, state } from "./state.js";
import * as tree from "./tree.js";

async function loadState() {
  Object.assign(state, await get("start"));
  const [nearest] = state.places;
  byId("project").textContent = nearest.scope === "project" ? nearest.name : "shared memory";
  document.title = `${byId("project").textContent} · mdmem`;
}

async function navigate() {
  const route = router.route();
  frame.follow(route);
  await Promise.all([router.show(), tree.reveal(route.query.file)]);
}

/** Redraws everything, starting with the view that is being read. */
async function redraw() {
  await router.update();
  await loadState();
  await Promise.all([tree.update(), chat.update()]);
  frame.showHeld((await get("status")).held);
}

frame.build();
frame.follow(router.route());
await loadState().catch((error) => toast(error.message, { tone: "bad" }));
chat.build();
await tree.update();
addEventListener("hashchange", navigate);
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());
// A second click on a citation goes back to its lines, though the address stays the same.
addEventListener("click", ({ target }) => target.closest("a[href*='lines=']")?.hash === location.hash && navigate());
await navigate();
listen(router.glance, redraw);
