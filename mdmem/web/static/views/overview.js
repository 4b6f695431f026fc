// Where things stand.

import { get } from "../api.js";
import { h, prose } from "../dom.js";
import { icon } from "../icons.js";
import { address, banner, button, empty, facts, heading, section } from "../parts.js";
import { state } from "../state.js";
import { count, day, number } from "../words.js";
import { rememberDialog } from "./create.js";

const LISTED = 5;

export async function load() {
  const status = await get("status");
  const all = status.pending.length ? await get("conversations") : [];
  const pending = status.pending.map((session) => all.find((entry) => entry.session === session) ?? { session });
  return { ...status, pending: pending.reverse(), places: state.places };
}

export function draw({ notes, held, pending, handoff, working_memory, places }) {
  const alone =
    places[0].scope !== "project" && "No project store is here, so this is the shared one. `mdmem init` makes one.";
  const warnings = [
    state.warnings.map((text) => banner("warn", text)),
    alone && !state.warnings.length && banner("", alone),
  ];
  if (!notes && !held && !pending.length && !handoff) return h(".page", warnings, nothingYet());
  return h(
    ".page.standing",
    heading("Where things stand"),
    warnings,
    h(
      ".figures",
      h("a.figure", { href: "#files" }, h("strong", number(notes)), notes === 1 ? "live note" : "live notes"),
      h("a.figure", { href: "#review" }, h("strong", number(held)), "held for review"),
      h(".figure", h("strong", number(pending.length)), "to consolidate"),
    ),
    pending.length > 0 &&
      section(
        "Conversations not yet learned from",
        h(".list.boxed", pending.slice(0, LISTED).map(conversation)),
        more(pending),
      ),
    handoff && section("Handoff", prose(handoff)),
    working_memory && section("Working memory", prose(working_memory)),
  );
}

const more = ({ length }) => length > LISTED && h("p.remark", `And ${count(length - LISTED, "older one")}.`);

const conversation = ({ session, title, created, turns, agent }) =>
  h(
    ".item",
    h("div", h("strong", title || session), facts(day(created), turns && count(turns, "turn"), agent)),
    h("a.button", { href: address("preview", { session }) }, icon("learn"), "Consolidate"),
  );

const nothingYet = () =>
  empty(
    "learn",
    "Nothing is remembered yet",
    "Chat and then consolidate, or write down a fact yourself. `mdmem mount DIR` adds a folder of notes that you already keep.",
    button("Remember something", rememberDialog, { look: "primary", symbol: "plus" }),
  );
