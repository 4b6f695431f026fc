// A unified diff, as history, review and chat show it.

import { h } from "./dom.js";

export function diff(lines) {
  const rows = [];
  for (let at = 0; at < lines.length; at++) {
    const [line, next, third] = lines.slice(at, at + 3);
    if (line.startsWith("--- ") && next?.startsWith("+++ ") && third?.startsWith("@@")) {
      rows.push(h(".path", (next === "+++ /dev/null" ? line : next).slice("+++ b/".length)));
      at += 2;
    } else
      rows.push(line.startsWith("@@") ? h(".gap", "⋯") : h({ "+": ".added", "-": ".removed" }[line[0]] ?? "div", line));
  }
  return h("pre.diff", rows);
}
