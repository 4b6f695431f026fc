// The files. Only folders that are open are listed, a page at a time.

import { get } from "./api.js";
import { byId, h, put } from "./dom.js";
import { icon } from "./icons.js";
import { button, said, toFile } from "./parts.js";
import { state } from "./state.js";
import { newFileDialog } from "./views/create.js";
import { nameOf, number } from "./words.js";

const KINDS = { project: "project", shared: "every project", repo: "read-only", mount: "read-only" };
const open = new Map(); // how many entries to show, by folder
const listings = new Map();
const met = new Set();
let current = null;
let drawn = "";

export async function update() {
  for (const { citation, writable } of state.places) {
    if (writable && !met.has(citation)) open.set(citation, state.page);
    met.add(citation);
  }
  await Promise.all([...open.keys()].map(list));
  draw();
}

export async function reveal(citation) {
  current = citation;
  const place = state.places
    .filter((root) => citation?.startsWith(root.citation))
    .sort((a, b) => b.citation.length - a.citation.length)[0];
  const ends =
    place && citation.includes(".")
      ? [place.citation.length, ...[...citation.matchAll("/")].map((at) => at.index + 1)]
      : [];
  await Promise.all(ends.map((end) => citation.slice(0, end)).map((folder) => open.has(folder) || expand(folder)));
  draw();
  byId("tree").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function list(folder) {
  listings.set(
    folder,
    await get("folder", { folder, limit: open.get(folder) }).catch((error) => ({ error: error.message })),
  );
}

async function expand(folder) {
  open.set(folder, (open.get(folder) ?? 0) + state.page);
  await list(folder);
  draw();
}

async function toggle(folder) {
  if (open.delete(folder)) draw();
  else await expand(folder);
}

function draw() {
  const print = JSON.stringify([
    current,
    state.places,
    [...open.keys()].map((folder) => [folder, listings.get(folder)]),
  ]);
  if (print === drawn) return;
  drawn = print;
  const tree = byId("tree");
  const focused = tree.contains(document.activeElement) ? document.activeElement.dataset.row : undefined;
  put(
    tree,
    h("header", h("h2", "Files"), button("New file", newFileDialog, { symbol: "plus", bare: true, look: "quiet" })),
    h(
      "ul",
      { onkeydown: move, onfocusin: ({ target }) => enterAt(target) },
      state.places.map((place) => branch(place, h("small", KINDS[place.scope]))),
    ),
  );
  const entry = rows().find((row) => row.dataset.row === (focused ?? current)) ?? rows()[0];
  enterAt(entry);
  if (focused !== undefined) entry.focus({ preventScroll: true });
}

/** Makes `entry` the tree's only Tab stop. */
function enterAt(entry) {
  for (const row of rows()) row.tabIndex = row === entry ? 0 : -1;
}

function branch({ citation, name }, kind) {
  const attributes = {
    "data-row": citation,
    "aria-expanded": String(open.has(citation)),
    onclick: () => toggle(citation),
  };
  const row = h(`button.row.${kind ? "place" : ""}`, attributes, icon("right"), h("span", name), kind);
  return h("li", row, open.has(citation) && listings.has(citation) && h("ul", entries(citation)));
}

function entries(folder) {
  const { entries, total, error } = listings.get(folder);
  if (error || !total) return h("li.remark", said(error ?? "No Markdown here yet"));
  const more = h(
    "button.row.more",
    { "data-row": `${folder}/`, onclick: () => expand(folder) },
    `${number(total - entries.length)} more`,
  );
  return [
    entries.map((entry) => (entry.is_folder ? branch(entry) : leaf(entry))),
    total > entries.length && h("li", more),
  ];
}

function leaf({ citation, name }) {
  const attributes = {
    href: toFile(citation),
    title: name,
    "data-row": citation,
    "aria-current": citation === current && "page",
  };
  return h("li", h("a.row", attributes, icon("file"), h("span", nameOf(name))));
}

const rows = () => [...byId("tree").querySelectorAll(".row")];

function move(event) {
  const row = event.target;
  const step = (by) => rows()[rows().indexOf(row) + by]?.focus();
  const keys = {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    ArrowRight: () => (row.ariaExpanded === "false" ? row.click() : step(1)),
    ArrowLeft: () => (row.ariaExpanded === "true" ? row.click() : row.closest("ul").previousSibling.focus()),
  };
  if (!keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
}
