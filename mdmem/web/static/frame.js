// What surrounds the two sides: tabs, search, theme, the divider and the keys.

import { byId, h, put } from "./dom.js";
import { icon } from "./icons.js";
import { address, button } from "./parts.js";
import { rememberDialog } from "./views/create.js";

const TABS = { chat: "chat", overview: "home", files: "folder", review: "inbox", history: "history", ledger: "ledger" };
const UNDER = { file: "files", edit: "files", graph: "files", search: "files", preview: "review" };
const TYPING_MILLISECONDS = 150;

const held = h("span.badge", { hidden: true });
const search = h("input", { id: "search", type: "search", placeholder: "Search memory", "aria-label": "Search memory" });

export function build() {
  const tab = ([name, symbol]) =>
    h(`a.tab.for-${name}`, { href: `#${name}` }, icon(symbol), h("span.name", name), name === "review" && held);
  put(byId("tabs"), Object.entries(TABS).map(tab));
  put(
    byId("tools"),
    h("label.search", icon("search"), search, h("kbd", { "aria-hidden": "true" }, "/")),
    button("Remember", rememberDialog, { symbol: "plus", look: "shrinks", "aria-label": "Remember" }),
    button("Switch between light and dark", switchTheme, { symbol: "theme", bare: true, look: "quiet" }),
  );
  if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
  wireSearch();
  wireDivider(byId("divider"));
  document.addEventListener("keydown", shortcut);
}

/** Selects the side and the tab for the current view. At a phone's width only one side shows. */
export function follow({ name, query }) {
  const side = ["", "#chat"].includes(location.hash) ? "chat" : "memory";
  Object.assign(document.body.dataset, { side, view: name });
  const current = side === "chat" && byId("memory").offsetParent === null ? "chat" : (UNDER[name] ?? name);
  for (const tab of byId("tabs").children) tab.ariaCurrent = tab.hash === `#${current}` ? "page" : null;
  if (document.activeElement !== search) search.value = name === "search" ? (query.query ?? "") : "";
}

export function showHeld(number) {
  held.hidden = !number;
  held.textContent = number;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = dark ? "light" : "dark";
}

function wireSearch() {
  let waiting;
  const go = () => {
    clearTimeout(waiting);
    const to = address("search", { query: search.value });
    if (location.hash.startsWith("#search")) location.replace(to);
    else location.assign(to);
  };
  search.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(go, TYPING_MILLISECONDS);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") go();
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    byId("view").querySelector("a.hit")?.focus();
  });
}

function wireDivider(divider) {
  const set = (percent) => {
    divider.ariaValueNow = Math.round(Math.min(divider.ariaValueMax, Math.max(divider.ariaValueMin, percent)));
    divider.parentElement.style.setProperty("--chat", `${divider.ariaValueNow}%`);
  };
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) set((100 * event.clientX) / innerWidth);
  });
  divider.addEventListener("keydown", ({ key }) =>
    set(+divider.ariaValueNow + ({ ArrowLeft: -2, ArrowRight: 2 }[key] ?? 0)),
  );
}

function shortcut(event) {
  const typing = event.target.closest("input, textarea, select, dialog");
  const command = event.ctrlKey || event.metaKey;
  const target = command
    ? { k: search }[event.key]
    : !typing && !event.altKey && { "/": search, c: byId("message") }[event.key];
  if (!target) return;
  event.preventDefault();
  target.focus();
}
