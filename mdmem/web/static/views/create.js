// Making a note or a file.

import { get, post } from "../api.js";
import { h, put } from "../dom.js";
import { refresh } from "../live.js";
import { address, banner, button, choice, dialog, textarea, toFile, toast } from "../parts.js";
import { state } from "../state.js";
import { SCOPES, count } from "../words.js";

const STATUS = { added: "Remembered.", duplicate: "That is known already.", held: "Held for review." };

const chosen = (group) => group.querySelector(":checked").value;

function form(title, label, act, ...fields) {
  const problem = h("div");
  const submit = button(
    label,
    () =>
      act().then(
        () => sheet.close(),
        (error) => put(problem, banner("bad", error.message)),
      ),
    { look: "primary" },
  );
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches(".field")) return;
    event.preventDefault();
    submit.click();
  };
  const sheet = dialog(title, h(".form", { onkeydown }, fields, problem, h(".actions", submit)));
}

const labelled = (label, field) => h(".labelled", h("span", label), field);

export function rememberDialog() {
  const text = textarea("field.tall", "", {
    placeholder: "One fact, as a sentence that stands alone",
    "aria-label": "The fact",
    autofocus: true,
  });
  const type = choice("Type", Object.fromEntries(state.types.map((name) => [name, name])), "project");
  const scope = choice("Holds in", SCOPES, "project");
  const remember = async () => {
    const { id, status, similar } = await post("remember", {
      text: text.value,
      type: chosen(type),
      scope: chosen(scope),
    });
    toast(
      STATUS[status] + (similar.length ? ` It resembles ${count(similar.length, "note")}: ${similar.join(", ")}.` : ""),
    );
    location.hash = toFile(id);
    refresh();
  };
  form("Remember", "Remember", remember, text, labelled("Type", type), labelled("Holds in", scope));
}

export function newFileDialog() {
  const stores = state.places.filter((place) => place.writable);
  const store = choice(
    "Store",
    Object.fromEntries(stores.map((place) => [place.citation, place.name])),
    stores[0].citation,
  );
  const path = h("input.field", { value: "context/", "aria-label": "Path", autofocus: true, spellcheck: "false" });
  const begin = async () => {
    const name = path.value.trim();
    if (!name || name.endsWith("/")) throw new Error("Give the file a name, such as `context/plan.md`.");
    const file = chosen(store) + (/\.(md|markdown)$/i.test(name) ? name : `${name}.md`);
    await get("new", { file });
    location.hash = address("edit", { file, new: "yes" });
  };
  form("New file", "Start writing", begin, labelled("Path", path), labelled("Store", store));
  path.setSelectionRange(path.value.length, path.value.length);
}
