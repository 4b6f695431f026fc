// The commits of both stores, or of one note, each with its diff and its undo.

import { get } from "../api.js";
import { undo } from "../changes.js";
import { diff } from "../diff.js";
import { h, put } from "../dom.js";
import { icon } from "../icons.js";
import { address, banner, button, empty, facts, heading, section } from "../parts.js";
import { clock, count, day } from "../words.js";

const PAGE = 40;

export const load = ({ id, limit = PAGE }) => get("log", { id, limit });

export function draw(commits, { id, limit = PAGE }) {
  if (!commits.length)
    return empty(
      "history",
      "No history yet",
      "Every change to memory is a commit. Each will be here, with what it changed and a way to undo it.",
    );
  const days = Map.groupBy(commits, (commit) => day(commit.time));
  const older =
    commits.length >= limit &&
    h("a.button", { href: address("history", { id, limit: 2 * limit, from: limit }) }, "Show older");
  return h(
    ".page",
    heading(
      "History",
      id ? `Of the note ${id}.` : "Both stores, newest first. An undo is a new commit, so nothing is lost.",
      id && h("a.button", { href: "#history" }, "All history"),
    ),
    [...days].map(([name, own]) =>
      section(
        name,
        h(
          ".list.boxed",
          own.map((commit) => entry(commit, { id, within: limit }, partnerOf(commit, commits))),
        ),
      ),
    ),
    h("p", older),
  );
}

const partnerOf = ({ change, scope }, commits) =>
  change && commits.find((other) => other.change === change && other.scope !== scope);

export function arrived(view, { from }) {
  view.querySelectorAll(".commit")[from]?.scrollIntoView({ block: "center" });
}

function entry({ commit, scope, time, author, agent, summary, details }, query, partner) {
  const changes = h("div");
  const ontoggle = async ({ target }) => {
    if (target.open)
      put(changes, await get("diff", { commit, ...query }).then(changesOf, (error) => banner("bad", error.message)));
  };
  const about = facts(clock(time), agent ? `${author} via ${agent}` : author, scope, h("code", commit.slice(0, 7)));
  return h(
    "details.commit",
    { ontoggle, "data-key": commit },
    h("summary.item", icon("right"), h("div", h("strong", summary), about)),
    h(
      ".inside",
      details.length > 0 &&
        h(
          "ul",
          details.map((line) => h("li", line)),
        ),
      changes,
      partner &&
        h("p.remark", `This is one change with “${partner.summary}” in the ${partner.scope} store. Undo takes back both.`),
      button("Undo this change", () => undo(commit), { symbol: "undo" }),
    ),
  );
}

function changesOf({ lines, total }) {
  if (!total) return h("p.remark", "Only generated files changed.");
  const rest = total - lines.length;
  return [diff(lines), rest > 0 && h("p.remark", `${count(rest, "more line")} are in mdmem log -p.`)];
}
