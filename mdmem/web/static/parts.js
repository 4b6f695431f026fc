// The small pieces that every view is made of.

import { byId, h } from "./dom.js";
import { icon } from "./icons.js";
import { SCOPES, day, sourceOf } from "./words.js";

const TOAST_MILLISECONDS = 7000;

export function address(view, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return `#${view}${given.size ? `?${given}` : ""}`;
}

export const toFile = (file, lines) => address("file", { file, lines: lines?.join("-") });

/** Renders a message with its commands as code: those in backticks or, from a model's failure, double quotes. */
export const said = (text) =>
  text.split(/`([^`]+)`|"(mdmem [^"]+)"/).map((part, at) => (at % 3 && part ? h("code", part) : part));

export const tag = (words, tone = "") => h(`span.tag.${tone}`, words);

/** A button that cannot be pressed again while `act` is at work, and that shows a failure. */
export function button(label, act, { look = "", symbol, bare, ...attributes } = {}) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await act();
    } catch (error) {
      toast(error.message, { tone: "bad" });
    }
    element.ariaBusy = null;
  };
  const named = bare ? { "aria-label": label, title: label } : {};
  const words = [symbol && icon(symbol), !bare && h("span", label)];
  const element = h(
    `button.button.${look}.${bare ? "bare" : ""}`,
    { type: "button", onclick, ...named, ...attributes },
    words,
  );
  return element;
}

export function toast(text, { tone = "", action } = {}) {
  const toasts = byId("toasts");
  for (const old of [...toasts.children]) if (old.dataset.text === text || (action && old.dataset.acts)) old.remove();
  const close = () => element.remove();
  const element = h(
    `.toast.${tone}`,
    { "data-text": text, "data-acts": action && "yes" },
    icon(tone ? "alert" : "check"),
    h("p", said(text)),
    action && button(action.label, () => action.act().then(close), { look: "quiet" }),
    button("Dismiss", close, { symbol: "close", bare: true, look: "quiet" }),
  );
  toasts.append(element);
  if (!tone) setTimeout(() => element.matches(":hover, :focus-within") || close(), TOAST_MILLISECONDS);
}

export const banner = (tone, text, ...rest) =>
  h(
    `.banner.${tone}`,
    { role: tone === "bad" ? "alert" : null },
    icon(tone ? "alert" : "info"),
    h("div", h("p", said(text)), rest),
  );

export const empty = (symbol, title, text, ...rest) =>
  h(".empty", h(".emblem", icon(symbol)), h("h2", title), h("p", said(text)), rest);

export const heading = (title, text, ...actions) =>
  h("header.heading", h("div", h("h1", title), text && h("p", text)), h(".actions", actions));

export const section = (title, ...content) => h("section.section", h("h2", title), content);

export const facts = (...items) =>
  h(
    "p.facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );

export const noteCard = (note, look = "") =>
  h(
    `.note.${look}`,
    h("a.words", { href: toFile(note.citation) }, note.text),
    note.quote !== note.text && quoted(note),
    facts(note.type, SCOPES[note.scope], day(note.created), sourceOf(note)),
  );

/** A field that grows with its text. */
export function textarea(name, value, attributes) {
  const element = h(`textarea.${name}`, { rows: 1, ...attributes });
  element.value = value;
  element.fit = () => {
    if (CSS.supports("field-sizing", "content")) return;
    element.style.height = "auto";
    element.style.height = `${element.scrollHeight + 2}px`;
  };
  element.addEventListener("input", element.fit);
  requestAnimationFrame(element.fit);
  return element;
}

export function dialog(title, ...content) {
  const close = button("Close", () => element.close(), { symbol: "close", bare: true, look: "quiet" });
  const element = h(
    "dialog",
    {
      "aria-label": title,
      onclose: () => element.remove(),
      onmousedown: (event) => event.target === element && element.close(),
    },
    h(".sheet", h("header", h("h2", title), close), content),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/** A group of radio buttons. `options` has the label of each value. */
export function choice(label, options, chosen, onChoose = () => {}) {
  const name = Math.random().toString(36);
  const option = ([value, words]) =>
    h(
      "label",
      h("input", { type: "radio", name, value, checked: value === chosen, onchange: () => onChoose(value) }),
      words,
    );
  return h(".choice", { role: "radiogroup", "aria-label": label }, Object.entries(options).map(option));
}

/** A note's quote, after the earlier turns that give it its sense. */
export const quoted = ({ quote, exchange, corrected }) =>
  quote &&
  h(
    ".exchange",
    corrected && h("p.remark", "You have corrected it since. It was first learned from:"),
    exchange.map((turn) => h("p.earlier", turn.replace(/^user:/, "You:").replace(/^assistant:/, "Assistant:"))),
    h("blockquote", `“${quote}”`),
  );
