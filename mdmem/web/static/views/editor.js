// Editing a file. A save names the version that was opened, and the server refuses it if that has changed.

import { get, post } from "../api.js";
import { committed } from "../changes.js";
import { h, put } from "../dom.js";
import { banner, button, toFile } from "../parts.js";
import { drafts } from "../state.js";
import { count } from "../words.js";
import { bar } from "./file.js";

export const stays = true;

const CLASH = /^<{7} mine$/m;
const CHOOSE = "Keep the lines that you want between <<<<<<< and >>>>>>>, remove the marks, and save.";

/** Fetches the file as it is on disk. One that is new, or has gone, has no version. */
const onDisk = (file) =>
  get("file", { file, glance: true }).catch((error) => {
    if (error.kind === "NotFound") return { citation: file, text: "", version: null };
    throw error;
  });

export async function load(query) {
  if (drafts.has(query.file)) return drafts.get(query.file).base; // even when the server has gone
  const file = await (query.new ? onDisk(query.file) : get("file", query));
  if (file.read_only) throw new Error(file.read_only);
  return file;
}

export function draw(file) {
  const { citation } = file;
  let base = drafts.get(citation)?.base ?? file;
  const field = h("textarea.source", {
    "aria-label": "Markdown",
    spellcheck: "false",
    placeholder: "# A title",
    oninput: keep,
  });
  const problem = h(".problem");
  field.value = drafts.get(citation)?.text ?? file.text;

  function keep() {
    if (field.value === base.text) drafts.delete(citation);
    else drafts.set(citation, { base, text: field.value });
  }

  function leave(exists) {
    drafts.delete(citation);
    location.replace(exists ? toFile(citation) : "#files");
  }

  async function save() {
    if (CLASH.test(field.value) && !CLASH.test(base.text)) return put(problem, banner("bad", CHOOSE));
    field.readOnly = true; // what was typed from now on would be lost
    try {
      const commits = await post("save", { file: citation, text: field.value, version: base.version });
      leave(true);
      committed(commits);
    } catch (error) {
      if (error.kind === "Conflict") conflict(await onDisk(citation), error.message);
      else put(problem, banner("bad", error.message));
    } finally {
      field.readOnly = false;
    }
  }

  function rebase(now, text) {
    [base, field.value] = [now, text];
    put(problem);
    keep();
  }

  async function merge(now) {
    const { text, clashes } = await post("merge", { base: base.text, mine: field.value, theirs: now.text });
    rebase(now, text);
    if (!clashes) return save();
    put(problem, banner("warn", `Both changed the same lines in ${count(clashes, "place")}. ${CHOOSE}`));
    field.focus();
    field.setSelectionRange(text.indexOf("<<<<<<<"), text.indexOf("<<<<<<<"));
  }

  function conflict(now, words) {
    const theirs = button("Discard my changes", () => (now.version ? rebase(now, now.text) : leave(false)));
    const both = now.version && base.version && button("Keep both edits", () => merge(now), { look: "primary" });
    const mine = button(
      now.version ? "I have merged them: save mine" : "Save it as a new file",
      () => (rebase(now, field.value), save()),
    );
    const own = new Set(base.text.split("\n"));
    const lines = now.text.split("\n").map((line) => h(own.has(line) ? "div" : ".added", line || " "));
    const shown = now.version && [
      h("p", "Your text is kept below. This is the file now, with its new lines marked:"),
      h("pre.diff", lines),
    ];
    put(problem, banner("bad", words, shown, h(".actions", both, theirs, mine)));
    const diff = problem.querySelector(".diff");
    if (diff) diff.scrollTop = diff.querySelector(".added")?.offsetTop - 40;
  }

  async function changed() {
    const now = await onDisk(citation).catch(() => base); // a save will say what is wrong
    if (now.version === base.version || saveButton.ariaBusy || !element.isConnected) return;
    if (field.value === base.text && now.version) rebase(now, now.text);
    else conflict(now, now.version ? "This file has changed since you opened it." : "This file is gone.");
  }

  const cancel = () => (!drafts.has(citation) || confirm("Discard your changes?")) && leave(base.version);
  const saveButton = button("Save", save, { look: "primary", title: "Save, as a commit (Ctrl-S)" });
  const onkeydown = (event) => {
    if (event.key === "Escape") cancel();
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    saveButton.click();
  };
  const element = h(
    ".editor",
    { onkeydown },
    bar(citation, button("Cancel", cancel, { look: "quiet" }), saveButton),
    problem,
    field,
  );
  return Object.assign(element, { changed });
}

export function arrived(view) {
  const field = view.querySelector("textarea");
  field.setSelectionRange(0, 0);
  field.focus();
  view.firstChild.changed(); // a draft may have been left for a while
}
