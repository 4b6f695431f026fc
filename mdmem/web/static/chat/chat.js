// The chat side: one conversation at a time.

import { get, post, stream } from "../api.js";
import { byId, h, prose, put } from "../dom.js";
import { icon } from "../icons.js";
import { address, banner, button, dialog, empty, facts, tag, toast } from "../parts.js";
import { state } from "../state.js";
import { count, day } from "../words.js";
import { composer } from "./composer.js";
import { evidence } from "./evidence.js";
import { proposal } from "./proposal.js";
import { turn, turnsOf } from "./turns.js";
import * as unsent from "./unsent.js";

const NEW = "New conversation";
const title = h("span", NEW);
const log = h(".turns", { role: "log", "aria-label": "Conversation", tabindex: 0 });
const learn = h(
  "a.button",
  { hidden: true, title: "See what would be learned from this conversation" },
  icon("learn"),
  "Consolidate",
);
let box;
let talk = {}; // `session` once it has one, and `reply` while one is coming

export function build() {
  const changed = (draft) => unsent.keep(talk.session, draft);
  box = composer({ typing: () => begin(talk).catch(() => {}), changed, send, stop });
  const picker = h("button.button.quiet.picker", { onclick: pick, title: "Past conversations" }, title, icon("down"));
  const fresh = button(NEW, () => resume(null), { symbol: "fresh", bare: true, look: "quiet" });
  put(byId("chat"), h("header", picker, learn, fresh), log, box.element);
  resume(sessionStorage.session).catch(() => resume(null));
}

/** Refreshes the chat: another terminal may have chosen a model, or spoken in this conversation. */
export async function update() {
  box.update();
  const mine = talk;
  if (!log.querySelector(".turn")) return welcome();
  if (mine.reply || !mine.session) return;
  const found = await get("conversation", { session: mine.session }).catch(() => null);
  if (mine === talk && !mine.reply && found?.parts.at(-1)?.turn > written()) drawTurns(found);
}

/** Counts the shown turns that are in the transcript too. */
const written = () => log.querySelectorAll(".turn:not(.unwritten)").length;

function welcome() {
  const ready = "Each reply draws on your memory, and shows the passages that it used.";
  const unready =
    "Run `mdmem config model NAME` in a terminal, with any litellm name, or `local` for one that needs no key.";
  if (log.firstChild?.dataset.model === String(state.model)) return;
  put(
    log,
    state.model
      ? empty("chat", "Ask what you decided, or why", ready)
      : empty("chat", "Choose a model to chat", unready),
  );
  log.firstChild.dataset.model = state.model;
}

async function resume(session) {
  const found = session && (await get("conversation", { session }));
  stop();
  talk = session ? { session } : {};
  if (found) drawTurns(found);
  else welcome();
  named(session, found ? found.parts[0]?.text : NEW);
  box.restore(unsent.of(session));
  if (matchMedia("(hover)").matches && ["", "#chat"].includes(location.hash)) box.focus();
}

function drawTurns({ parts, answers }) {
  put(
    log,
    turnsOf(parts, (first) => answers[first.turn] && evidence(answers[first.turn])),
  );
  log.scrollTop = log.scrollHeight;
}

function named(session, words) {
  title.textContent = words?.slice(0, 200) || session;
  learn.hidden = !session;
  learn.href = address("preview", { session });
  if (session) sessionStorage.session = session;
  else delete sessionStorage.session;
}

function begin(mine) {
  mine.begun ??= post("begin", { session: mine.session }).catch((error) => {
    mine.begun = null;
    throw error;
  });
  return mine.begun;
}

const stop = () => talk.reply?.abort();

async function send(message, attachments, trust, insteadOf) {
  const [, name] = message.match(/^\/save(?:\s+|$)(.*)$/) ?? [];
  if (name !== undefined && !attachments.length) return save(name);
  const mine = talk;
  const { signal } = (mine.reply = new AbortController());
  const dots = h(".waiting", { role: "img", "aria-label": "Waiting for the model" }, h("i"), h("i"), h("i"));
  const body = h("div");
  const reply = h("article.turn.assistant.unwritten", { "aria-busy": "true" }, body, dots);
  const parts = [
    { role: "user", text: message },
    ...attachments.map(({ name, text }) => ({ name, text, untrusted: !trust })),
  ];
  if (insteadOf !== null) mine.failed?.forEach((element) => element.remove());
  log.querySelectorAll(".empty, .again").forEach((element) => element.remove());
  mine.failed = null;
  const asked = turn(parts);
  log.append(asked, reply);
  log.scrollTop = log.scrollHeight;
  const html = (markup) => {
    reply.classList.toggle("unwritten", !markup);
    dots.hidden = Boolean(markup);
    following(() => put(body, prose(markup)));
  };
  try {
    const session = (mine.session = await begin(mine));
    if (mine === talk && learn.hidden) named(session, message);
    const attached = attachments.map(({ name, data }) => ({ name, data }));
    const sent = { session, message, attachments: attached, trust, asking: true, instead_of: insteadOf };
    const answer = await stream("send", sent, { html, ...asidesIn(reply, body) }, signal);
    following(() => reply.append(evidence(answer)));
  } catch (error) {
    const edit = () => (box.restore({ message, attachments, insteadOf: message }), box.focus());
    const editButton = button("Edit and send again", edit);
    asked.classList.toggle("unwritten", !mine.session || error.kind === "Refused");
    // What the failed reply had done by then is still done, so its notices stay.
    const failure = signal.aborted ? h("p.remark", "Stopped.") : banner("bad", error.message, h(".again", editButton));
    mine.failed = [asked, body, failure];
    following(() => reply.append(failure));
  } finally {
    ended(mine, reply, dots);
  }
}

/** Returns the handlers that show notices and proposals in a reply, above `end`. */
const asidesIn = (reply, end) => ({
  notice: (text) => following(() => reply.insertBefore(banner("", text), end)),
  asking: (change) => reply.insertBefore(proposal(change), end).scrollIntoView({ block: "end" }),
});

function ended(mine, reply, end) {
  end.remove();
  reply.querySelectorAll(".proposal").forEach((card) => card.close());
  reply.ariaBusy = mine.reply = null;
}

async function save(name) {
  const mine = talk;
  if (!name || !mine.session) return toast("After a reply, `/save NAME` keeps it as a document.");
  const { signal } = (mine.reply = new AbortController());
  const end = h("div");
  const shown = log.appendChild(h("article.turn.unwritten", end));
  const failed = (error) => signal.aborted || toast(error.message, { tone: "bad" });
  await stream("keep", { session: mine.session, name }, asidesIn(shown, end), signal).catch(failed);
  ended(mine, shown, end);
}

/** Runs `change` and keeps the end in view, unless the person has scrolled up to read. */
function following(change) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

async function pick() {
  const failed = (error) => toast(error.message, { tone: "bad" });
  const all = await get("conversations").catch(failed);
  if (!all) return;
  const list = h(".list");
  const row = ({ session, title, created, turns, agent, pending, imported }) =>
    h(
      "button.item",
      { onclick: () => resume(session).then(() => sheet.close(), failed) },
      h("div", h("strong", title || session), facts(day(created), count(turns, "turn"), agent)),
      pending && !imported && tag("pending", "warn"),
    );
  const filter = (words) => {
    const found = all.filter((entry) => `${entry.title} ${entry.session}`.toLowerCase().includes(words.toLowerCase()));
    const rest = found.length > state.page && `${count(found.length - state.page, "older one")} can be found by title.`;
    const none = all.length ? "None has that in its title." : "There are none here yet.";
    put(list, found.slice(0, state.page).map(row), (rest || !found.length) && h("p.remark", rest || none));
  };
  const oninput = (event) => filter(event.target.value);
  const field = h("input.field", {
    placeholder: "Find by title",
    "aria-label": "Find by title",
    autofocus: true,
    oninput,
  });
  filter("");
  const sheet = dialog("Past conversations", all.length > 0 && field, list);
}
