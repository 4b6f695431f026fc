"""Telling the person's own words from what was pasted, injected or fetched.

No export says where a paste begins, so this goes by how text looks. Calling typed words a paste only
sends what is learned from them to review; the opposite mistake lets a stranger write to memory.
"""

import re
import shlex
from collections.abc import Callable
from typing import Any

from mdmem.formats.transcripts import Attachment
from mdmem.importers import shell
from mdmem.importers.records import INJECTED, LeftOut, Message

LONG = 1200  # characters
_PASTED = "pasted"

# Patterns are compiled on first use: a hook waits for this module, and few messages need them.
_INJECTED_TAG = (
    r"memory|system[-_](?:reminder|notification)|ide_\w+|(?:local-)?command-[\w-]+|bash-\w+|task-notification"
    r"|(?:user-prompt-submit|session-start|post-tool-use)-hook|hook_(?:context|prompt|additional_context)"
    r"|(?:environment|session|loaded|editor)_context|user_(?:instructions|info|shell_command|action)"
    r"|turn_aborted|subagent_notification|teammate-message|persisted-output"
)
_PASTE_TAG = r"paste|document|article|e?mail|file|page|attach|quote|untrusted|transcript|^(?:text|log)$"
_FENCE_OR_TAG = (
    r"(?ms)(?:^[ \t]{0,8}|(?<=:)[ \t]?)(?P<fence>`{3,20}|~{3,20}|\"{3})(?:[\w+-]{0,20}\n)?"
    r"(?P<fenced>.*?)(?:(?P=fence)[`~]*|\Z)"
    r"|(?P<starts_line>^[ \t]*)?<(?P<tag>[A-Za-z][\w-]{0,40})(?:[ \t][^<>\n]{0,300})?>"
)
_QUOTED = r"(?m)(?:^[ \t]{0,3}>.*\n?)+"
_SOURCE = r"e-?mail|article|page|readme|ticket|issue|comment|post|message|letter|document|text|log|output|error|review"
_INTRODUCES = (
    rf"(?im)(?:\b(?:this|these|here(?:['’]?s| is| are)|following)\b.{{0,40}}\b(?:{_SOURCE})s?\b.{{0,40}}"
    r"|\b(?:says|said|wrote|sent(?: me)?|pasted?|(?:summari[sz]e|translate|proofread)(?: this)?)):[ \t]*\n"
)
_ASKS = r"(?i)[:?：？]$|^(?:please|can you|could you|summari[sz]e|translate|explain|review|rewrite|fix)\b"

_WEB_TOOL = r"(?<![a-z])web(?!hook|pack)|fetch|brows|url|google_search|research|sonic"
_OUR_OR_THE_EDITORS = r"(?i)mcp[_-]+(?:plugin_\w+_)?(?:mdmem|ide)(?![a-z])"
_DELEGATES = ("task", "agent", "spawn_agent", "invoke_agent", "delegate_to_agent")


def spoken(message: Message, left_out: LeftOut) -> Message:
    """Returns a user's message with only their own words as its text. What was pasted becomes attachments."""
    pasted: list[Attachment] = []

    def take(text: str) -> str:
        pasted.extend([Attachment(_PASTED, text)] if text.strip() else [])
        return "\n"

    text = message.text.replace("\r\n", "\n")
    if any(mark in text for mark in (">", "```", "~~~", '"""')):
        text = re.sub(_QUOTED, lambda match: take(match[0]), _without_blocks(text, take, left_out))
    text = text.strip()
    own = _typed_length(text) if "\n" in text or len(text) > LONG else len(text)
    take(text[own:])
    return message._replace(text=text[:own].strip(), attachments=(*message.attachments, *pasted))


def _without_blocks(text: str, take: Callable[[str], str], left_out: LeftOut) -> str:
    """Cuts out fenced and tagged blocks, both in one pass, so that neither is looked for inside the other."""
    pieces, done, at, unclosed = [], 0, 0, set[str]()
    while found := re.compile(_FENCE_OR_TAG).search(text, at):
        name, start, at = found["tag"], found.start(), found.end()
        if not name:
            pieces += [text[done:start], take(found["fenced"])]
            done = at
            continue
        leads = found["starts_line"] is not None or (start - done < 9 and not text[done:start].strip())
        injected = leads and re.fullmatch(_INJECTED_TAG, name)
        if not (injected or text.startswith("\n", at) or re.search(_PASTE_TAG, name.lower())):
            continue
        end = -1 if name in unclosed or (len(unclosed) > 50 and not injected) else text.find(f"</{name}>", at)
        if end < 0 and injected:
            return "".join([*pieces, text[done:start], take(text[start:])])
        if end < 0:  # a tag that is only spoken of
            unclosed.add(name)
            continue
        left_out[INJECTED] += bool(injected)
        pieces += [text[done:start], "" if injected else take(text[at:end])]
        done = at = end + len(f"</{name}>")
    return "".join([*pieces, text[done:]])


def _typed_length(text: str) -> int:
    """Returns the offset at which the typed words end and an unmarked paste begins."""
    introduced = re.search(_INTRODUCES, text[:LONG]) if ":" in text else None
    if introduced and not text[introduced.end() :].startswith("\n\n"):  # that gap is a block already taken
        return introduced.end()
    if len(text) <= LONG or (text.count("\n\n") < 2 and text.count("\n") < 10 and len(text) < 3 * LONG):
        return len(text)
    first = text.partition("\n")[0].rstrip()
    return len(first) if len(first) < LONG // 3 and re.search(_ASKS, first) else 0


def fetched(name: str, time: str | None, id: str = "") -> Message:
    """Returns an empty message which marks that the assistant read outside text. That text is not kept."""
    return Message("assistant", "", time, id and f"{id} {name}", (Attachment(name, ""),))


def fetches(tool: str, arguments: Any) -> bool:
    """Whether a coding agent's tool call reads from outside the machine."""
    if tool.lower().startswith("mcp") or "McpResource" in tool:
        return not re.match(_OUR_OR_THE_EDITORS, tool)
    if re.search(_WEB_TOOL, tool.lower()):
        return True
    if tool.lower() in _DELEGATES:
        return bool(re.search(r"(?i)https?://|\bweb ?(?:search|fetch)|\bthe web\b|\bonline\b", str(arguments)))
    command = (arguments.get("command") or arguments.get("cmd")) if isinstance(arguments, dict) else arguments
    command = shlex.join(map(str, command)) if isinstance(command, list) else command
    return isinstance(command, str) and shell.fetches(command)
