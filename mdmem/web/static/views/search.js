import { get } from "../api.js";
import { byId, h } from "../dom.js";
import { icon } from "../icons.js";
import { empty, heading, tag, toFile } from "../parts.js";
import { count, day, linesOf } from "../words.js";

export const load = ({ query = "" }) => get("search", { query });

export function draw(hits, { query = "" }) {
  if (!query.trim())
    return empty(
      "search",
      "Search memory",
      "Notes, conversations, documents and mounted folders, ranked as for a model.",
    );
  if (!hits.length)
    return empty("search", `Nothing matches “${query}”`, "Try other words. Retired and held notes are never searched.");
  const files = Map.groupBy(hits, (hit) => hit.citation);
  const file = ([citation, own]) =>
    h(
      "section.found",
      h("h2", icon("file"), h("span", citation), h("small", day(own[0].date))),
      own.map((hit) => passage(hit, query)),
    );
  const about = `The best ${count(hits.length, "passage")}, from ${count(files.size, "file")}.`;
  return h(".page", { onkeydown: move }, heading(`“${query}”`, about), [...files].map(file));
}

const passage = (hit, query) =>
  h(
    "a.hit",
    { href: toFile(hit.citation, hit.lines) },
    h(
      "span",
      hit.section && h("small.section", hit.section),
      marked(hit.text, query),
      hit.marks.map((mark) => tag(mark, "warn")),
    ),
    h("small", linesOf(hit.lines)),
  );

/** Highlights words that start as a word of the query does. It is only a hint to the eye. */
function marked(text, query) {
  const starts = (query.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? []).map((word) =>
    word.slice(0, Math.max(4, word.length - 3)),
  );
  return text
    .split(/([\p{L}\p{N}]+)/u)
    .map((word) => (starts.some((start) => word.toLowerCase().startsWith(start)) ? h("mark", word) : word));
}

function move(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const hits = [...event.currentTarget.querySelectorAll(".hit")];
  [byId("search"), ...hits][hits.indexOf(event.target) + 1 + step]?.focus();
}
