// The inbox: what would go beside what would come.

import { get, post } from "../api.js";
import { committed } from "../changes.js";
import { diff } from "../diff.js";
import { h, put } from "../dom.js";
import { refresh } from "../live.js";
import { button, empty, heading, noteCard, tag, textarea } from "../parts.js";
import { state } from "../state.js";
import { capital, count } from "../words.js";

export const load = () => get("review");

export function draw(held) {
  if (!held.length)
    return empty(
      "check",
      "Nothing waits for review",
      "What comes from untrusted text, or would merge or retire notes, is held here until you decide.",
    );
  const rest =
    held.length > state.page && h("p.remark", `${count(held.length - state.page, "newer one")} will follow these.`);
  return h(
    ".page",
    heading("Review", `${count(held.length, "note")} held. None is sent to a model until you accept it.`),
    held.slice(0, state.page).map(card),
    rest,
  );
}

function card(note) {
  const { op, reason } = note.proposed ?? { op: "add", reason: "it was put in the inbox" };
  const coming = note.against ?? (["forget", "promote"].includes(op) && note.targets.length ? null : note);
  const both = coming && note.targets.length > 0;
  const side = (label, notes, look) =>
    notes.length > 0 &&
    h(
      "div",
      both && h("h3", label),
      notes.map((other) => noteCard(other, both ? look : "")),
    );
  const decide = (route, more) => async () => {
    const commits = await post(route, { id: note.id, ...more?.() });
    (element.nextElementSibling ?? element.previousElementSibling)?.focus();
    element.remove();
    await committed(commits);
  };
  const choices = () =>
    put(
      actions,
      note.choices.includes("accept") && button("Accept", decide("accept"), { look: "primary", symbol: "check" }),
      note.choices.includes("edit") && button("Edit", edit),
      note.choices.includes("keep_both") &&
        button(
          "Keep both",
          decide("accept", () => ({ keep_both: true })),
        ),
      note.choices.includes("reverse") &&
        button(
          "The other way round",
          decide("accept", () => ({ reverse: true })),
        ),
      button(note.against ? "Both stay" : "Reject", decide("reject"), { look: "quiet" }),
    );
  const cancel = () => {
    choices().firstChild.nextSibling.focus(); // Edit
    refresh(); // changes were not drawn meanwhile
  };
  const edit = () => {
    const field = textarea("field", (op === "forget" && note.targets[0]?.text) || note.text, {
      "aria-label": "The note",
      onkeydown: ({ key }) => key === "Escape" && cancel(),
    });
    put(
      actions,
      field,
      button(
        "Accept",
        decide("accept", () => ({ text: field.value })),
        { look: "primary", symbol: "check" },
      ),
      button("Cancel", cancel, { look: "quiet" }),
    );
    field.focus();
  };
  const actions = h(".actions");
  const element = h(
    "article.card",
    { "data-key": note.id, tabindex: -1 },
    h(
      "header",
      h("h2", note.question),
      note.source === "untrusted" && tag("untrusted", "warn"),
      h("p", reason.endsWith(".") ? reason : `${capital(reason)}.`),
    ),
    h(
      ".sides",
      side(note.question.startsWith("Override") ? "Holds only in other projects" : "Goes", note.targets, "goes"),
      side(note.against ? "Stays" : "Comes", coming && op !== "write" ? [coming] : [], "comes"),
    ),
    op === "write" && diff(note.diff.length ? note.diff : note.text.split("\n").map((line) => `+${line}`)),
    choices(),
  );
  return element;
}
