// Saying what a change did, with the way back.

import { post } from "./api.js";
import { refresh } from "./live.js";
import { toast } from "./parts.js";

export async function committed(commits, words = commits[0]?.summary) {
  if (commits.length) toast(words, { action: { label: "Undo", act: () => undo(commits[0].commit) } });
  else toast("Nothing had changed.");
  await refresh();
}

export async function undo(commit) {
  const made = await post("undo", { commit });
  toast(made.length > 1 ? made.map(({ summary, scope }) => `${summary} (${scope} store).`).join(" ") : made[0].summary);
  await refresh();
}
