// Under a reply: how deep the gate went, the passages that it sent, and the person's marks.

import { post } from "../api.js";
import { committed } from "../changes.js";
import { h, put } from "../dom.js";
import { icon } from "../icons.js";
import { button, tag, toFile } from "../parts.js";
import { TIERS, capital, count, linesOf, number } from "../words.js";

const SHOWN = 3; // passages, before the rest are folded away

export function evidence({ session, turn, recall, loaded, files, tokens_in, tokens_out, cost }) {
  const marksOf = (about) => marks(about, `mark ${session} ${turn} ${about}`);
  const passages = recall.hits.map((hit) =>
    passage(toFile(hit.citation, hit.lines), hit.text, where(hit), hit.id && marksOf(hit.id), hit.marks),
  );
  const read = files.filter((file) => !recall.hits.some((hit) => hit.citation === file));
  const all = [
    ...passages,
    ...recall.commits.map((commit) => passage(null, commit.text, `${commit.citation} · ${commit.date}`)),
    ...loaded.map((note) => passage(toFile(note.id), note.text, `${note.type} · loaded already`, marksOf(note.id))),
    ...read.map((file) => passage(file.startsWith("git:") ? null : toFile(file), "Read or written by the model", file)),
  ];
  const price = cost ? ` · $${cost.toFixed(4)}` : "";
  const usage = { title: `${number(tokens_in)} tokens in, ${number(tokens_out)} out` };
  return h(
    "footer.evidence",
    h(
      ".gate",
      h(
        "span.tier",
        { title: capital(recall.reason) },
        meter(recall.tier),
        `Tier ${recall.tier} · ${TIERS[recall.tier]}`,
      ),
      recall.weak && tag("weak match", "warn"),
      h("span.usage", usage, (recall.text ? count(recall.tokens, "token") : recall.reason) + price),
      !all.slice(0, SHOWN).some((element) => element.querySelector(".marks")) && marksOf(""),
    ),
    all.slice(0, SHOWN),
    all.length > SHOWN && h("details", h("summary", `${all.length - SHOWN} more`), all.slice(SHOWN)),
  );
}

const where = (hit) => [hit.citation, hit.section, linesOf(hit.lines)].filter(Boolean).join(" · ");

const meter = (tier) =>
  h(
    "span.meter",
    [1, 2, 3].map((step) => h(step <= tier ? "i.on" : "i")),
  );

function passage(href, text, place, controls, warnings = []) {
  const link = h(
    "a",
    { href },
    h("span.words", text),
    h("small", icon("file"), h("span", place)),
    warnings.map((warning) => tag(warning, "warn")),
  );
  return h(".passage", link, controls);
}

/** The buttons for helped and wrong. A mark is kept under `key`, so a redraw does not ask for it twice. */
function marks(about, key) {
  const given = (kind) => put(element, tag(kind, kind === "helped" ? "good" : "bad"));
  const mark = (kind) => async () => {
    const { commits } = await post("mark", { kind, about });
    given((sessionStorage[key] = kind));
    if (commits.length) await committed(commits, "It waits for review, and is not recalled meanwhile.");
  };
  const element = h(
    "span.marks",
    button("This helped", mark("helped"), { symbol: "check", bare: true, look: "quiet" }),
    button("This is wrong", mark("wrong"), { symbol: "flag", bare: true, look: "quiet" }),
  );
  return sessionStorage[key] ? given(sessionStorage[key]) : element;
}
