"""`mdmem hook`: a coding agent's event comes in as JSON, and memory goes out in the shape that it expects.

A hook never fails: to these tools an exit code can mean "reject the prompt" or "keep going".
"""

import json
import os
import re
from typing import Any

from mdmem.chat import guest
from mdmem.errors import Refused, UsageError
from mdmem.integrations.actions import folder_of, payload_of, text_of
from mdmem.memory import Memory

EVENTS = ("start", "prompt", "action", "end")
_NAMES = {"start": "SessionStart", "prompt": "UserPromptSubmit", "action": "PreToolUse"}
_GEMINI_NAMES = _NAMES | {"prompt": "BeforeAgent", "action": "AfterTool"}
_GOES_ON = ("Stop", "AfterAgent", "PreCompact", "PreCompress", "preCompact")  # `end` also runs at these
_INSIDE = "MDMEM_INSIDE"  # the agent is being run as our own model


def answer(event: str, sent: bytes) -> str:
    """Runs a hook and returns what to print, which may be empty."""
    if os.environ.get(_INSIDE):
        return ""
    agent, context, called = os.environ.get("MDMEM_AGENT", "").lower(), "", ""
    said: list[str] = []
    try:
        payload = _payload(event, sent)
        # Cursor also runs the hooks that were set up for Claude Code.
        agent = "cursor" if "cursor_version" in payload else agent or "claude"
        called = text_of(payload, "hook_event_name") if event == "action" else ""
        with Memory.open(folder_of(payload), agent=agent, surface="hook", notify=said.append) as memory:
            context = _context(memory, event, payload)
    except Exception as error:
        failed(event, error)
    news = [*_untold_failures(), *said] if event == "start" else []
    return _reply_for(agent, event, called, context, news)


def failed(event: str, error: BaseException) -> None:
    from mdmem.store import hook_log

    hook_log.add(f"hook {event}".strip(), error)


def _payload(event: str, sent: bytes) -> dict[str, Any]:
    if event not in EVENTS:
        raise UsageError(f"`{event}` is not an event. Use {', '.join(EVENTS)}.")
    try:
        payload = payload_of(sent) if sent.strip() else {}
    except ValueError as error:
        raise Refused(f"Its input is not JSON: {error}.") from error
    if not isinstance(payload, dict):
        raise Refused("Its input is not a JSON object.")
    return payload


def _context(memory: Memory, event: str, payload: dict[str, Any]) -> str:
    workspace, called = memory._workspace, text_of(payload, "hook_event_name")
    if event == "action":
        from mdmem.integrations import acting

        return "" if workspace.agent == "cursor" else acting.notes_for(workspace, payload)
    session = text_of(payload, "session_id", "conversation_id")
    context = memory.hook(
        event,
        session,
        # With -p, Gemini CLI puts what the start hook gave before the prompt.
        prompt=re.sub(r"(?s)\A(?:\s*<hook_context>.*?</hook_context>)+", "", text_of(payload, "prompt")).strip(),
        transcript=text_of(payload, "transcript_path") or None,
        resumed=text_of(payload, "source") == "resume",
        # Gemini CLI calls no start hook after compacting. It calls this one even when it then does not compact.
        compacting=called == "PreCompress" and text_of(payload, "trigger") == "manual",
    )
    has_ended = event == "end" and called not in _GOES_ON
    if (has_ended or event == "start") and workspace.config.get("auto_consolidate") and guest.is_at_home(workspace):
        from mdmem.integrations import learner

        learner.start(workspace.start, guest.Guest(workspace, session).transcript if has_ended else "")
    return context


def _untold_failures() -> list[str]:
    from mdmem.store import hook_log

    new = hook_log.untold()
    what = "background run(s)" if all(" learning: " in line for line in new) else "hook(s)"
    return [f"{len(new)} {what} failed; see `mdmem doctor`. The last: {new[-1]}"] if new else []


def _reply_for(agent: str, event: str, called: str, context: str, news: list[str]) -> str:
    message = "\n".join(f"mdmem: {line[:700]}" for line in news[:5])
    reply: dict[str, Any] = {}
    if agent == "cursor":  # it has no channel to the person
        context = "\n".join(filter(None, [context, message]))
        reply = {"continue": True} if event == "prompt" else {}
        reply |= {"additional_context": context} if context else {}
    elif context:
        name = called or (_GEMINI_NAMES if agent == "gemini" else _NAMES)[event]
        reply = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    if message and agent != "cursor":
        reply["systemMessage"] = message
    return json.dumps(reply) if reply else ""
