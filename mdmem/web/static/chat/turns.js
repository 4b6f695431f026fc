// Turns of a conversation, in the chat and in a transcript.

import { h, prose } from "../dom.js";
import { tag } from "../parts.js";

/** Draws a transcript's parts as turns. `below` gives what goes under a turn, from its first part. */
export function turnsOf(parts, below = () => null) {
  return [...Map.groupBy(parts, (part) => part.turn).values()].map((own) => turn(own, below(own[0])));
}

export function turn([said, ...attachments], below) {
  const words = said.role === "user" ? h(".bubble", lines(said), said.text) : prose(said.html);
  return h(
    `article.turn.${said.role}`,
    { "data-turn": said.turn },
    said.text && words,
    attachments.map(attachment),
    said.untrusted &&
      h("p.remark", tag("untrusted", "warn"), " Said after reading outside text, so it is never recalled."),
    below,
  );
}

function attachment(part) {
  const name = h("summary", part.untrusted ? tag("untrusted", "warn") : tag("trusted"), h("span", part.name || "outside text"));
  return h(`details.untrusted${part.untrusted ? "" : ".trusted"}`, lines(part), name, h("pre", part.text || "It was read, and not kept."));
}

const lines = ({ line, text }) => ({ "data-first": line, "data-last": line && line + text.split("\n").length - 1 });
