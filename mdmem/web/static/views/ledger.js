// What memory has cost and what it was used for. These are counts; nothing is estimated.

import { get } from "../api.js";
import { h } from "../dom.js";
import { address, choice, empty, facts, heading, section, toFile } from "../parts.js";
import { TIERS, count, day, number } from "../words.js";

const SPANS = { 8: "8 weeks", 26: "6 months", 52: "a year" };
const MOST_LABELS = 8;

export const load = ({ weeks = "8" }) => get("ledger", { weeks });

export function draw(
  { since, total, weeks, surfaces, most_used, never_used, never_used_count },
  { weeks: span = "8" },
) {
  const spans = choice("Period", SPANS, span, (chosen) => location.replace(address("ledger", { weeks: chosen })));
  if (!weeks.length)
    return empty(
      "ledger",
      "Nothing is counted yet",
      "Each turn that reads memory is counted here, on this machine alone: its tier, its tokens and your marks.",
      spans,
    );
  const figure = (value, label) => h(".figure", h("strong", value), label);
  const unpriced = total.unpriced ? `, and ${count(total.unpriced, "call")} of unknown price` : "";
  return h(
    ".page",
    heading("Ledger", `Since ${day(since)}, on this machine.`, spans),
    h(
      ".figures",
      figure(number(total.turns), total.turns === 1 ? "turn" : "turns"),
      figure(number(Math.round(total.tokens / (total.turns || 1))), "tokens a turn"),
      figure(number(total.helped), "marked helpful"),
      figure(number(total.wrong), "marked wrong"),
    ),
    section(
      "Turns each week, by tier",
      h(
        ".card",
        columns(weeks),
        h(
          ".legend",
          TIERS.map((name, tier) =>
            h("span", h(`i.tier${tier}`), `${tier} ${name}`, h("b", number(total.tiers[tier]))),
          ),
        ),
      ),
    ),
    section(
      "Tokens for those turns",
      bars([
        ["Sent by the gate", total.tokens, "own"],
        ["Always searching", total.searching],
        ["Loading everything", total.everything],
      ]),
    ),
    facts(
      `Start-up blocks: ${count(total.startup_tokens, "token")}`,
      `Consolidation: ${count(total.consolidation_tokens, "token")}, $${total.consolidation_cost.toFixed(2)}${unpriced}`,
      `Upkeep: ${count(total.upkeep_minutes, "minute")}`,
    ),
    section("Turns by where they came from", bars(surfaces.map((row) => [row.name, row.turns, "own"]))),
    uses("Most used", most_used),
    uses(`Never used: ${number(never_used_count)}`, never_used),
  );
}

function columns(weeks) {
  const most = Math.max(1, ...weeks.map((week) => week.turns));
  const every = Math.ceil(weeks.length / MOST_LABELS);
  const column = ({ name, turns, tiers }, at) => {
    const words = `Week of ${day(name)}: ${tiers.map((own, tier) => `${own} at tier ${tier}`).join(", ")}`;
    const stack = h(
      ".stack",
      { "--share": turns / most },
      tiers.map((own, tier) => own > 0 && h(`i.tier${tier}`, { "--turns": own })),
    );
    return h(
      ".column",
      { role: "img", title: words, "aria-label": words },
      h("b", every === 1 && number(turns)),
      stack,
      h("small", at % every === 0 && day(name)),
    );
  };
  return h(".columns", weeks.map(column));
}

function bars(rows) {
  const most = Math.max(1, ...rows.map(([, value]) => value));
  return h(
    ".card.bars",
    rows.map(([name, value, look = ""]) => [
      h("span", name),
      h("div", h(`i.${look}`, { "--share": value / most })),
      h("b", number(value)),
    ]),
  );
}

const uses = (title, notes) =>
  notes.length > 0 &&
  section(
    title,
    h(
      ".list.boxed",
      notes.map((note) =>
        h("a.item", { href: toFile(note.id) }, h("div", note.text), note.count > 0 && h("b", `${number(note.count)}×`)),
      ),
    ),
  );
