// Where the person types. This is the only moment when a paste can be told from their own words.

import { h, put } from "../dom.js";
import { icon } from "../icons.js";
import { button, textarea, toast } from "../parts.js";
import { state } from "../state.js";
import { count } from "../words.js";

const LONG_PASTE = 500; // characters, as in the terminal: one line this long was not typed either
const OF_THE_TERMINAL = /^(\/(resume|help|remember|recall|forget|undo|consolidate|trust|file|model)(\s|$)|![a-z])/;
const SHOWN_BYTES = 100_000;

export function composer({ typing, changed, send, stop }) {
  let attachments = [];
  let reading = Promise.resolve();
  let busy = false;
  let pastes = 0;
  let insteadOf = null; // the failed message that this one is an edit of

  const field = textarea("message", "", { id: "message", "aria-label": "Message" });
  const chips = h(".chips");
  const trust = h("input", { type: "checkbox", role: "switch", onchange: () => setAttachments(attachments) });
  const vouching = h(
    "label.vouching",
    { hidden: true },
    trust,
    h("span", "Trust it as my own words. Otherwise what rests on it is held."),
  );
  const model = h("span.model");
  const action = h("span");
  const chooser = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => attachFiles(chooser.files),
  });
  const clip = button("Attach a file", () => chooser.click(), { symbol: "attach", bare: true, look: "quiet" });
  const sendButton = button("Send", () => void submit(), { symbol: "send", bare: true, look: "primary" });
  const stopButton = button("Stop", stop, { symbol: "stop", bare: true, look: "primary" });
  // Stop takes the place of Send, so the second click of a double one would land on it.
  stopButton.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  const element = h(".composer", chips, vouching, field, h(".controls", clip, chooser, model, action));

  function update() {
    field.disabled = clip.disabled = !state.model;
    sendButton.disabled = !state.model || !(field.value.trim() || attachments.length);
    field.placeholder = state.model ? "Ask, or say something worth keeping" : "No model is set";
    model.textContent = state.model ?? "";
    if (action.firstChild !== (busy ? stopButton : sendButton)) put(action, busy ? stopButton : sendButton);
  }

  function setAttachments(all) {
    attachments = all;
    vouching.hidden = !all.length;
    trust.checked &&= all.length > 0;
    const remove = (file) => () => setAttachments(attachments.filter((other) => other !== file));
    const chip = (file) =>
      h(
        "span.chip",
        icon("attach"),
        h("span", file.name),
        h("small", trust.checked ? "trusted" : "untrusted"),
        button(`Remove ${file.name}`, remove(file), { symbol: "close", bare: true, look: "quiet" }),
      );
    put(chips, all.map(chip));
    update();
    keep();
  }

  const keep = () => changed({ message: field.value, attachments, insteadOf });

  function attach(name, blob) {
    if (blob.size > state.attachment_bytes)
      return toast(`${name} is over ${state.attachment_bytes >> 20} MB. Attach less, or mount it.`, { tone: "bad" });
    reading = reading
      .then(async () => {
        const text =
          (await blob.slice(0, SHOWN_BYTES).text()) +
          (blob.size > SHOWN_BYTES ? "\n(The rest is attached, and not shown.)" : "");
        const data = await base64(blob);
        let free = name;
        for (let number = 2; attachments.some((file) => file.name === free); number++) free = `${name} (${number})`;
        setAttachments([...attachments, { name: free, text, data }]);
      })
      .catch(() => toast(`${name} could not be read. Attach a file of text.`, { tone: "bad" }));
  }

  function attachFiles(files) {
    for (const file of files) attach(file.name, file);
    chooser.value = "";
  }

  function received(event, transfer) {
    const text = transfer.getData("text/plain");
    const lines = text.trim().split(/\r\n?|\n/).length;
    if (lines > 1 || text.length >= LONG_PASTE)
      attach(`pasted text ${++pastes}: ${count(lines, "line")}`, new Blob([text]));
    else if (!text && transfer.files.length) attachFiles(transfer.files);
    else return;
    event.preventDefault();
  }

  async function submit() {
    await reading;
    if (busy && document.querySelector(".proposal button")) toast("Accept, edit or drop the proposal first.");
    if (busy || sendButton.disabled) return;
    if (OF_THE_TERMINAL.test(field.value))
      return toast("That is a command of the terminal. Here, the title lists past conversations, and `/save NAME` works.");
    const sending = send(field.value.trim(), attachments, trust.checked, insteadOf);
    busy = true;
    restore({ message: "", attachments: [] });
    field.focus();
    await sending;
    busy = false;
    if (document.activeElement === stopButton) field.focus();
    update();
  }

  function restore(draft) {
    field.value = draft.message;
    field.fit();
    insteadOf = draft.insteadOf ?? null;
    if (draft.lost) toast(`Attach again what was too large to keep: ${draft.lost.join(", ")}`, { tone: "warn" });
    trust.checked = false;
    setAttachments(draft.attachments);
  }

  field.addEventListener("input", () => (update(), keep(), typing()));
  field.addEventListener("paste", (event) => received(event, event.clipboardData));
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => received(event, event.dataTransfer));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape") stop();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  });
  update();
  return { element, update, restore, focus: () => field.focus() };
}

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result.split(",").pop()),
      onerror: reject,
    });
    reader.readAsDataURL(blob.slice(0, blob.size, "application/octet-stream"));
  });
}
