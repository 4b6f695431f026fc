"""`mdmem hook`: a coding agent's event comes in as JSON, and memory goes out in the shape that it expects.

A hook never fails: to these tools an exit code can mean "reject the prompt" or "keep going".
"""

import json
import os
from typing import Any

from mdmem.errors import MdmemError, Refused, UsageError
from mdmem.memory import Memory

EVENTS = ("start", "prompt", "end")
_NAMES = {"start": "SessionStart", "prompt": "UserPromptSubmit"}
_GEMINI_NAMES = _NAMES | {"prompt": "BeforeAgent"}


def answer(event: str, sent: bytes) -> str:
    """Runs a hook and returns what to print, which may be empty."""
    agent = os.environ.get("MDMEM_AGENT", "").lower()
    context = ""
    said: list[str] = []
    try:
        payload = _payload(event, sent)
        # Cursor also runs the hooks that were set up for Claude Code.
        agent = "cursor" if "cursor_version" in payload else agent or "claude"
        with Memory.open(_folder(payload), agent=agent, surface="hook", notify=said.append) as memory:
            context = _context(memory, event, payload)
    except Exception as error:
        failed(event, error)
    news = [*_untold_failures(), *said] if event == "start" else []
    return _reply_for(agent, event, context, news)


def failed(event: str, error: BaseException) -> None:
    from mdmem.store import hook_log

    reason = str(error) if isinstance(error, MdmemError) else f"a bug in mdmem ({type(error).__name__}: {error})"
    hook_log.add(f"hook {event}".strip(), reason)


def _payload(event: str, sent: bytes) -> dict[str, Any]:
    if event not in EVENTS:
        raise UsageError(f"`{event}` is not an event. Use {', '.join(EVENTS)}.")
    try:
        payload = json.loads(sent) if sent.strip() else {}
    except ValueError as error:
        raise Refused(f"Its input is not JSON: {error}.") from error
    if not isinstance(payload, dict):
        raise Refused("Its input is not a JSON object.")
    return payload


def _text(payload: dict[str, Any], *keys: str) -> str:
    values = (value[0] if value and isinstance(value, list) else value for value in map(payload.get, keys))
    return next((value for value in values if value and isinstance(value, str)), "")


def _folder(payload: dict[str, Any]) -> str:
    """Returns the project's folder, preferring where the conversation began: agents leave folders and delete some."""
    folders = (os.environ.get("CLAUDE_PROJECT_DIR", ""), _text(payload, "workspace_roots"), _text(payload, "cwd"))
    return next(filter(os.path.isdir, folders), ".")


def _context(memory: Memory, event: str, payload: dict[str, Any]) -> str:
    return memory.hook(
        event,
        _text(payload, "session_id", "conversation_id"),
        prompt=_text(payload, "prompt"),
        transcript=_text(payload, "transcript_path") or None,
        resumed=_text(payload, "source") == "resume",
        # Gemini CLI calls no start hook after compacting. It calls this one even when it then does not compact.
        compacting=_text(payload, "hook_event_name") == "PreCompress" and _text(payload, "trigger") == "manual",
    )


def _untold_failures() -> list[str]:
    from mdmem.store import hook_log

    new = hook_log.untold()
    return [f"{len(new)} hook(s) failed; see `mdmem doctor`. The last: {new[-1]}"] if new else []


def _reply_for(agent: str, event: str, context: str, news: list[str]) -> str:
    message = "\n".join(f"mdmem: {line[:700]}" for line in news[:5])
    reply: dict[str, Any] = {}
    if agent == "cursor":  # it has no channel to the person
        context = "\n".join(filter(None, [context, message]))
        reply = {"continue": True} if event == "prompt" else {}
        reply |= {"additional_context": context} if context else {}
    elif context:
        name = (_GEMINI_NAMES if agent == "gemini" else _NAMES)[event]
        reply = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}
    if message and agent != "cursor":
        reply["systemMessage"] = message
    return json.dumps(reply) if reply else ""
