// What was typed or attached in each conversation and not sent yet. It outlasts a switch and a reload.

const kept = new Map(); // has what is too large for the browser's storage
const keyOf = (session) => `unsent ${session ?? "new"}`;

export function keep(session, draft) {
  const key = keyOf(session);
  kept.set(key, draft);
  try {
    if (!draft.message && !draft.attachments.length) sessionStorage.removeItem(key);
    else sessionStorage[key] = JSON.stringify(draft);
  } catch {
    sessionStorage[key] = JSON.stringify({ ...draft, attachments: [], lost: draft.attachments.map(({ name }) => name) });
  }
}

export const of = (session) =>
  kept.get(keyOf(session)) ?? JSON.parse(sessionStorage[keyOf(session)] ?? '{"message": "", "attachments": []}');
