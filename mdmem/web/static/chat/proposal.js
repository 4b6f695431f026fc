// A change that the model proposes. The reply waits until the person takes, edits or drops it.

import { post } from "../api.js";
import { diff } from "../diff.js";
import { h, put } from "../dom.js";
import { button, tag, textarea } from "../parts.js";

export function proposal({ key, question, diff: lines, text }) {
  const body = h("div", diff(lines));
  const actions = h(".actions");
  const decide = (words, outcome, tone) => async () => {
    await post("decide", { key, text: words() });
    put(actions, tag(outcome, tone));
    body.querySelector("textarea")?.setAttribute("readonly", "");
  };
  const take = (words) => button("Accept", decide(words, "accepted", "good"), { look: "primary", symbol: "check" });
  const drop = button(
    "Drop",
    decide(() => null, "dropped"),
    { look: "quiet" },
  );
  const edit = () => {
    const field = textarea("field", text, { "aria-label": "The text to write" });
    put(body, field);
    put(
      actions,
      take(() => field.value),
      drop,
    );
    field.focus();
  };
  put(
    actions,
    take(() => text ?? ""),
    text !== null && button("Edit", edit),
    drop,
  );
  const element = h("section.card.proposal", { "aria-label": question }, h("header", h("h2", question)), body, actions);
  const left = () => (text === null ? tag("not done") : h("a", { href: "#review" }, "It waits in Review"));
  return Object.assign(element, { close: () => actions.querySelector("button") && put(actions, left()) });
}
