// mdmem's plugin for opencode. `mdmem connect opencode` writes this file anew, and `--remove` deletes it.

import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const COMMAND = ["mdmem"];
const DATA = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");

export const Mdmem = async ({ directory, client }) => {
  const started = new Set();

  // It waits, because `opencode run` ends without waiting for an event's handler.
  function hook(event, session_id, more) {
    const input = JSON.stringify({ session_id, cwd: directory, ...more });
    const words = [...COMMAND.slice(1), "hook", event, "--agent", "opencode"];
    const { stdout } = spawnSync(COMMAND[0], words, { input, encoding: "utf8", timeout: 30000 });
    const { hookSpecificOutput, systemMessage: message } = JSON.parse(stdout || "{}");
    if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
    return hookSpecificOutput?.additionalContext;
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const start = !started.has(sessionID) && hook("start", sessionID, { source: "resume" });
      started.add(sessionID);
      const found = hook("prompt", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
      const text = [start, found].filter(Boolean).join("\n");
      if (text && parts.length)
        parts.push({ id: `${parts.at(-1).id}m`, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const error = result.metadata?.exit ? result.output : undefined;
      const found = hook("action", sessionID, { tool_name: tool, tool_input: args, error });
      if (found && typeof result.output === "string") result.output += `\n\n${found}`;
    },
    event: async ({ event: { type, properties } }) => {
      const transcript_path = resolve(DATA, process.env.OPENCODE_DB || "opencode.db");
      if (type === "session.idle") hook("end", properties.sessionID, { transcript_path, hook_event_name: "Stop" });
      if (type === "session.compacted")
        hook("end", properties.sessionID, { hook_event_name: "PreCompress", trigger: "manual" });
    },
  };
};
