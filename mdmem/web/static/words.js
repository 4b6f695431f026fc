// Numbers, dates and names, as a person reads them.

export const TIERS = ["loaded", "router", "search", "file"];
export const SCOPES = { project: "this project", shared: "every project" };

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const nameOf = (citation) =>
  citation
    .split(/[/:]/)
    .pop()
    .replace(/\.(md|markdown)$/i, "");
export const linesOf = ([first, last]) => (first === last ? `line ${first}` : `lines ${first}–${last}`);

const moment = (written) => new Date(written.length === 10 ? `${written}T00:00` : written);

export function day(written) {
  if (!written || isNaN(moment(written))) return written ?? "";
  const year = moment(written).getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return moment(written).toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}

export const clock = (written) => moment(written).toLocaleTimeString(undefined, { hour: "numeric", minute: "2-digit" });

const SOURCES = {
  user_message: "from what you said",
  manual: "written by hand",
  assistant: "found by the assistant",
  agent: "written by an agent",
  import: "imported",
  untrusted: "from untrusted text",
};
export const CHECKED = { model: "judged by a model", words: "only its words were checked", person: "checked by you" };
export const sourceOf = (note) => SOURCES[note.source] ?? note.source;
