"""Fitting a conversation into a model's window. What no longer fits is recalled from the transcript."""

from contextlib import suppress

from mdmem import text
from mdmem.errors import Notify, Refused
from mdmem.formats.transcripts import Turn
from mdmem.llm import Message
from mdmem.recall import frame

# Four characters to a token is too hopeful for code, so only this share of a window is planned for.
USABLE = 0.8


def reply_tokens(window: int) -> int:
    return min(8192, window // 6)


def content_of(turn: Turn) -> str:
    if turn.role != "user":
        return turn.text
    blocks = [
        frame.framed(f"{file.name}:\n{file.text}", "untrusted" if file.is_untrusted else "attached")
        for file in turn.attachments
    ]
    return "\n\n".join(filter(None, [*blocks, frame.defused(turn.text)]))


def size(turns: list[Turn]) -> int:
    return sum(text.tokens(content_of(turn)) + 4 for turn in turns)


def fitted(turn: Turn, room: int, notify: Notify) -> Turn:
    """Returns the turn with its attachments cut to fit. The person's own words are never cut."""
    if size([turn]) <= room:
        return turn
    each = (room - text.tokens(turn.text)) // max(len(turn.attachments), 1) - 60
    if not turn.attachments or each < 20:
        raise Refused(f"The message is over the {max(room, 0):,} tokens that this model has room for. Shorten it.")
    attachments = []
    for file in turn.attachments:
        start = text.clip(file.text, each)
        if start != file.text:
            notify(f"Only the first {each:,} of about {text.tokens(file.text):,} tokens of {file.name} fit this model.")
        attachments.append(file._replace(text=start if start == file.text else f"{start}\n(The rest is left out.)"))
    return turn._replace(attachments=tuple(attachments))


def turns_that_fit(turns: list[Turn], room: int) -> list[Turn]:
    """Returns the latest turns that fit. Half the room is freed at once, so that the prefix and its cache last."""
    if size(turns) <= room:
        return turns
    kept: list[Turn] = []
    room //= 2
    for turn in reversed(turns):
        room -= size([turn])
        if room < 0:
            break
        kept.append(turn)
    while kept and kept[-1].role != "user":
        kept.pop()
    return kept[::-1]


def last_attachment(turns: list[Turn], room: int, notify: Notify) -> list[Turn]:
    """Returns the last exchange, cut to fit, if it has attachments: they cannot be recalled later."""
    if [turn.role for turn in turns[-2:]] == ["user", "assistant"] and turns[-2].attachments:
        with suppress(Refused):
            return [fitted(turns[-2], room - size(turns[-1:]), notify), turns[-1]]
    return []


def messages(system: str, turns: list[Turn], memory: str) -> list[Message]:
    """Builds a request. Memory goes with the last message only, so a note that dies does not linger in history."""
    found: list[Message] = [{"role": "system", "content": system}]
    for turn in turns:
        content = "\n\n".join(filter(None, [memory if turn is turns[-1] else "", content_of(turn)]))
        if found[-1]["role"] == turn.role:  # a message that got no reply; some providers insist on taking turns
            found[-1]["content"] += f"\n\n{content}"
        elif content:
            found.append({"role": turn.role, "content": content})
    return found
