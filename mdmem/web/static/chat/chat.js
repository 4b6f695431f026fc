// The chat side: one conversation at a time.

import { get, post, stream } from "../api.js";
import { byId, h, prose, put } from "../dom.js";
import { icon } from "../icons.js";
import { address, banner, button, dialog, empty, facts, tag, toast } from "../parts.js";
import { previews, state } from "../state.js";
import { count, day } from "../words.js";
import { composer } from "./composer.js";
import { evidence } from "./evidence.js";
import { turn, turnsOf } from "./turns.js";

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
  box = composer({ typing: () => begin(talk).catch(() => {}), send, stop });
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

async function send(message, attachments, trust) {
  const mine = talk;
  const { signal } = (mine.reply = new AbortController());
  const body = h("div", h(".waiting", { role: "img", "aria-label": "Waiting for the model" }, h("i"), h("i"), h("i")));
  const reply = h("article.turn.assistant.unwritten", { "aria-busy": "true" }, body);
  const parts = [
    { role: "user", text: message },
    ...attachments.map(({ name, text }) => ({ name, text, untrusted: !trust })),
  ];
  log.querySelector(".empty")?.remove();
  const asked = turn(parts);
  log.append(asked, reply);
  log.scrollTop = log.scrollHeight;
  const on = {
    html: (html) => {
      reply.classList.toggle("unwritten", !html);
      following(() => put(body, prose(html)));
    },
    notice: (text) => following(() => reply.append(banner("warn", text))),
  };
  try {
    const session = (mine.session = await begin(mine));
    previews.delete(session);
    if (mine === talk && learn.hidden) named(session, message);
    const attached = attachments.map(({ name, data }) => ({ name, data }));
    const answer = await stream("send", { session, message, attachments: attached, trust }, on, signal);
    following(() => reply.append(evidence(answer)));
  } catch (error) {
    asked.classList.toggle("unwritten", !mine.session || error.kind === "Refused");
    const again = button("Edit and send again", () => box.restore(message, attachments));
    following(() => reply.append(signal.aborted ? h("p.remark", "Stopped.") : banner("bad", error.message, again)));
  } finally {
    body.querySelector(".waiting")?.remove();
    reply.ariaBusy = mine.reply = null;
  }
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
