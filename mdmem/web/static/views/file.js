// One file, rendered, with what links to it and, for a note, why it is believed.

import { get, post } from "../api.js";
import { committed } from "../changes.js";
import { turnsOf } from "../chat/turns.js";
import { h, prose } from "../dom.js";
import { icon } from "../icons.js";
import { address, banner, button, facts, noteCard, quoted, section, tag, toFile } from "../parts.js";
import { drafts, state } from "../state.js";
import { CHECKED, SCOPES, capital, day, sourceOf } from "../words.js";

const ids = new Map(); // by citation: a note's file moves when it is retired, held or accepted

export async function load(query) {
  const file = await get("file", { file: query.file }).catch((error) => {
    if (error.kind === "NotFound" && ids.has(query.file)) return get("file", { file: ids.get(query.file) });
    throw error;
  });
  if (file.id) ids.set(file.citation, file.id);
  const why = file.id && (await get("why", { id: file.id }).catch(() => null));
  return { file, why, unsaved: drafts.has(file.citation) };
}

/** Reloads only the file's text, which is quick; finding what links to it takes a look at every file. */
export const glance = async (earlier) => ({
  ...earlier,
  file: await get("file", { file: earlier.file.citation, glance: true }),
});

export function draw({ file, why, unsaved }, query) {
  const isTranscript = file.parts[0]?.turn > 0;
  const isOutside = !Object.hasOwn(SCOPES, file.scope);
  const body = isTranscript
    ? h(".transcript", turnsOf(file.parts))
    : h(file.id ? ".fact" : "div", file.parts.map(part));
  const properties = Object.keys(file.fields).length > 0 && fields(file);
  const element = h(
    "div",
    bar(file.citation, actions(file, isTranscript)),
    h(
      "article.page",
      unsaved && banner("warn", "You have changes to this file that are not saved. Edit takes you back to them."),
      file.read_only && !isOutside && banner("", file.read_only),
      why && standing(file, why),
      file.text.trim() ? body : h("p.remark", "This file is empty."),
      isOutside && h("p.remark", file.read_only),
      why && reasons(why),
      file.backlinks.length > 0 && section("Linked from", h(".list.boxed", file.backlinks.map(backlink))),
      properties,
      file.state === "live" &&
        h(
          "p",
          button("Forget this note", async () => committed(await post("forget", { id: file.id }))),
        ),
    ),
  );
  const blocks = cited(element, query);
  const whole = blocks.length > 1 && blocks.length === cited(body, { lines: "1-Infinity" }).length;
  (whole ? [body] : blocks).forEach((block) => block.classList.add(whole ? "cited-whole" : "cited"));
  for (const block of whole ? [] : blocks) block.closest("details.callout")?.setAttribute("open", "");
  return element;
}

export function arrived(view, { heading }) {
  const titled = (element) =>
    element.textContent.toLowerCase().replaceAll("-", " ") === heading?.toLowerCase().replaceAll("-", " ");
  const target =
    view.querySelector(".cited") ?? [...view.querySelectorAll(".prose :is(h1, h2, h3, h4, h5, h6)")].find(titled);
  if (target?.matches("details")) target.open = true;
  target?.scrollIntoView({ block: heading ? "start" : "center" });
}

/** Returns the cited turn, or the innermost blocks that have any of the cited lines. */
function cited(element, { lines, turn }) {
  if (turn)
    return [...element.querySelectorAll(".turn")]
      .filter((block) => block.dataset.turn === turn)
      .map((block) => block.firstChild);
  const [first, last = first] = (lines ?? "").split("-").map(Number);
  const blocks = [...element.querySelectorAll("[data-first]")].filter(
    ({ dataset }) => dataset.first <= last && dataset.last >= first,
  );
  return blocks.filter((block, at) => !block.contains(blocks[at + 1] ?? null));
}

export function bar(citation, ...controls) {
  const [, place, path] = citation.match(/^(?:([^/:]+):)?(.*)$/s);
  const folders = [place ?? state.places[0].name, ...path.split("/")];
  const name = folders.pop();
  const crumbs = h(
    ".crumbs",
    { title: citation },
    h(
      "a",
      { href: "#files" },
      folders.map((folder) => `${folder} / `),
    ),
    h("strong", name),
  );
  return h("header.bar", crumbs, h(".actions", controls));
}

function actions({ citation, id, read_only, searched }, isTranscript) {
  const link = (label, symbol, href, look = "quiet.shrinks") =>
    h(`a.button.${look}`, { href, "aria-label": label, title: label }, icon(symbol), h("span", label));
  return [
    searched && !isTranscript && link("Graph", "graph", address("graph", { file: citation })),
    id && link("History", "history", address("history", { id })),
    read_only
      ? h("span.tag", { title: read_only }, icon("lock"), "read-only")
      : link("Edit", "edit", address("edit", { file: citation }), ""),
  ];
}

const part = ({ html, untrusted }) =>
  untrusted ? h(".untrusted", tag("untrusted", "warn"), prose(html)) : prose(html);

function standing({ state }, note) {
  const review = h("a", { href: "#review" }, "Review it");
  return [
    state === "held" &&
      banner(
        "warn",
        `Held for review, and never sent to a model: ${note.proposed?.reason ?? "it is in the inbox"}.`,
        review,
      ),
    ["dead", "overridden"].includes(state) &&
      banner("warn", `This note no longer holds here${note.retired ? `: ${note.retired}` : ""}.`),
    h(
      ".tags",
      tag(note.type, "good"),
      tag(SCOPES[note.scope]),
      ["pinned", "locked"].map((flag) => note[flag] && tag(flag)),
      note.tags.map((name) => tag(`#${name}`)),
    ),
  ];
}

function reasons(note) {
  const transcript = `${state.places[0].citation}transcripts/${note.session}.md`;
  const conversation =
    note.session && h("a", { href: address("file", { file: transcript, turn: note.turn }) }, "Open the conversation");
  const commit = note.commit
    ? h("a", { href: address("history", { id: note.id }) }, `Commit ${note.commit.slice(0, 7)}`)
    : "Not committed yet";
  const writer = [note.author, note.agent && `via ${note.agent}`].filter(Boolean).join(" ");
  const related = (title, notes, look) =>
    notes.length > 0 &&
    section(
      title,
      notes.map((other) => noteCard(other, look)),
    );
  return [
    section(
      note.state === "live" && !note.corrected ? "Why it is believed" : "Where it came from",
      h(
        ".why",
        quoted(note),
        facts(
          note.corrected ? "Corrected by you" : capital(sourceOf(note)),
          !note.corrected && CHECKED[note.checked],
          writer,
          day(note.created),
          `${note.confidence} confidence`,
          note.expires && `until ${day(note.expires)}`,
        ),
        facts(conversation, commit),
      ),
    ),
    note.cues.length > 0 && section("Recalled for", h(".tags", note.cues.map((cue) => tag(cue)))),
    related(note.state === "held" ? "It would replace" : "It replaced", note.replaces, "goes"),
    related("Replaced by", note.replaced_by, "comes"),
  ];
}

const backlink = ({ citation, label }) =>
  h("a.item", { href: toFile(citation) }, h("div", h("strong", label), facts(citation)));

const fields = (file) =>
  h(
    "details.properties",
    { "data-first": 2, "data-last": file.parts[0]?.turn ? 0 : file.parts[0]?.line - 2 },
    h("summary", "Properties"),
    h(
      "dl",
      Object.entries(file.properties).map(([key, html]) => [h("dt", key), h("dd", prose(html))]),
    ),
  );
