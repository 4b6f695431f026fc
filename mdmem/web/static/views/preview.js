// Consolidation as a preview: nothing is written until the person has decided on each fact.

import { get, post, stream } from "../api.js";
import { committed } from "../changes.js";
import { h, put } from "../dom.js";
import { banner, button, choice, empty, facts, heading, quoted, section, tag, textarea, toast } from "../parts.js";
import { previews } from "../state.js";
import { SCOPES, capital, count } from "../words.js";

export const stays = true;
export const load = async () => ({});

const OPS = { supersede: "replaces a note", merge: "merges notes", forget: "forgets a note" };
const SUMMARY = {
  done: "Done",
  verified: "Verified",
  broke: "Broke",
  blocked: "Blocked",
  next: "Next",
  avoid: "Do not touch",
};

export function draw(_, { session }, leaving) {
  const element = h("div");
  const read = async (again = false) => {
    previews.delete(session);
    const bar = h("progress", { "aria-label": "Reading" });
    const progress = ({ done, total }) => done && Object.assign(bar, { max: total, value: done });
    put(
      element,
      empty("learn", "Reading the conversation", "Nothing is written until you have seen what would be learned.", bar),
    );
    try {
      const preview = await stream(
        "preview",
        { session, again },
        { progress, notice: (text) => toast(text, { tone: "warn" }) },
        leaving,
      );
      put(
        element,
        preview.turns
          ? decide(preview, session, () => read(again))
          : empty(
              "check",
              "Nothing new to learn from",
              "Every turn of this conversation has been consolidated. If you undid that, it can be learned again.",
              button("Learn it again", () => read(true), { symbol: "learn" }),
            ),
      );
    } catch (error) {
      put(
        element,
        empty("alert", "The conversation is kept, and still pending", error.message, button("Try again", () => read(again))),
      );
    }
  };
  const changed = () => previews.get(session)?.changed();
  if (previews.has(session)) put(element, previews.get(session));
  else read();
  changed();
  return Object.assign(element, { changed });
}

function decide({ key, facts: proposed, summary, turns }, session, again) {
  const decisions = {};
  const open = proposed
    .map((fact, at) => ["applied", "held"].includes(fact.status) && card(fact, at, decisions))
    .filter(Boolean);
  const passed = proposed.filter((fact) => !["applied", "held"].includes(fact.status));
  const problem = h("div");
  const commit = async () => {
    try {
      const { commits, ops } = await post("consolidate", { key, decisions, summary: edited() });
      const [learned, held] = ["applied", "held"].map((status) => ops.filter((op) => op.status === status).length);
      const refused = ops.filter((op) => op.status === "rejected" && Object.values(decisions).includes(op.text));
      refused.forEach((op) => toast(`Not kept, since ${op.reason}: ${op.text}`, { tone: "warn" }));
      previews.delete(session);
      location.replace("#history");
      await committed(commits, `Learned ${count(learned, "thing")}${held ? `; ${held} held for review` : ""}.`);
    } catch (error) {
      put(problem, banner("bad", error.message));
    }
  };
  const commitButton = button("Commit", commit, { look: "primary", symbol: "check" });
  const staleness = h("div");
  const changed = async () => {
    if (commitButton.disabled || !(await get("stale", { key }).catch(() => false))) return;
    commitButton.disabled = true;
    const words = "This preview is stale: the conversation has gone on since it was read.";
    put(staleness, banner("warn", words, button("Preview it again", again)));
  };
  const kinds = Object.entries(SUMMARY).map(([kind, label], at) => {
    const fields = summary[at].map((line) => textarea("field", line, { "aria-label": label }));
    return { kind, label, fields };
  });
  const edited = () => Object.fromEntries(kinds.map(({ kind, fields }) => [kind, fields.map(({ value }) => value)]));
  const lines = kinds.flatMap(({ label, fields }) => fields.map((field) => [h("dt", label), h("dd", field)]));
  const hint = "Empty a line to drop it. A line that repeats a fact which you drop goes with it.";
  const element = h(
    ".page",
    heading("What would be learned", `From ${count(turns, "turn")}. Nothing is written until you commit.`),
    staleness,
    open.length ? open : h("p.remark", "No lasting fact was found. Committing marks these turns as read."),
    passed.length > 0 &&
      section(
        "Passed over",
        h(
          ".list.boxed",
          passed.map((fact) => h(".item", h("div", fact.text, facts(capital(fact.reason))), tag(fact.status))),
        ),
      ),
    lines.length > 0 && section("Summary, for the handoff", h("dl.summary", lines), h("p.remark", hint)),
    problem,
    h(
      ".actions.closing",
      commitButton,
      button("Read it again", again, { look: "quiet" }),
    ),
  );
  previews.set(session, Object.assign(element, { changed }));
  return element;
}

/** One fact's card. Its decision is the text to keep, or null to drop it; with none, it is held as the checks say. */
function card(fact, at, decisions) {
  const isHeld = fact.status === "held";
  const field = textarea("field", fact.text, { "aria-label": "The fact", oninput: () => choose("edit") });
  const words = h("p.words", fact.text);
  const choose = (how) => {
    decisions[at] = { take: fact.text, edit: field.value, drop: null }[how];
    [field.hidden, words.hidden, element.dataset.choice] = [how !== "edit", how === "edit", how];
    field.fit();
  };
  const options = {
    take: "Take",
    ...(fact.op !== "forget" && { edit: "Edit" }),
    ...(isHeld && { hold: "Hold" }),
    drop: "Drop",
  };
  const element = h(
    `article.card.proposed.${fact.op}`,
    h(
      "header",
      h(".tags", tag(fact.type, "good"), tag(SCOPES[fact.scope]), OPS[fact.op] && tag(OPS[fact.op])),
      choice("Decision", options, isHeld ? "hold" : "take", choose),
    ),
    words,
    field,
    fact.replaces.map((old) => h("p.replaced", h("del", old))),
    fact.quote !== fact.text && quoted(fact),
    isHeld && banner("warn", `The checks would hold this for review: ${fact.reason}.`),
  );
  choose(isHeld ? "hold" : "take");
  return element;
}
