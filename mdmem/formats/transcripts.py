"""The transcript format: a header, then a heading per turn."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from mdmem import disk
from mdmem.formats import documents, fields
from mdmem.text import dates, orders, secrets, thinking

FOLDER = "transcripts"

HEADING = r"## (\d{1,9}) (user|assistant) (\S+)[ \t]*"
# What text could be mistaken for structure. One more backslash goes before it, and comes off on reading.
_STRUCTURE = r"(?m)^(\\*(?:## \d+ (?:user|assistant)\b|`{3,}untrusted|<!-- (?:given|looked):))"
# Above the first turn, where no turn's text can be: which messages of another tool have been copied.
_COPIED = r"(?m)^<!-- copied:(.*)-->\n?"
ORDER = "order"
# How far an attachment is trusted: not at all; as a file of the project's; as one that recall sends anyway; or as the
# person's own words. All are written in `untrusted` fences, so that an older mdmem errs on the safe side.
UNTRUSTED, PROJECT, KNOWN, VOUCHED = "untrusted", "project", "known", "vouched"
_BLOCK = rf"(?ms)^(`{{3,}})untrusted(?:=({PROJECT}|{KNOWN}|{VOUCHED})\b)?([^\n]*)\n?(.*?)(?:^\1[ \t]*$|\Z)"


class Attachment(NamedTuple):
    """Text that was not typed into the turn: piped, attached, pasted, read or fetched."""

    name: str
    text: str
    line: int = 0
    trust: str = UNTRUSTED

    @property
    def is_untrusted(self) -> bool:
        return self.trust == UNTRUSTED


class Look(NamedTuple):
    """What a model read or searched for. The text is not kept: it is fetched again, as it then is."""

    path: str
    line: int = 1
    version: str = ""  # of the file that was read; a search has none
    is_whole: bool = False  # it saw all of the file, with nothing redacted
    pattern: str = ""
    draft: str = ""  # the id of its own write to `path`, which waits for review


class Turn(NamedTuple):
    role: str
    text: str
    time: str = ""
    attachments: tuple[Attachment, ...] = ()
    given: tuple[str, ...] = ()  # the notes that the assistant had in front of it
    number: int = 0
    line: int = 0  # where `text` starts in the file
    tainted: bool = False  # an assistant turn that had seen untrusted text
    after_a_file: bool = False  # one that had seen a file of the project's which recall does not send
    looks: tuple[Look, ...] = ()


class Transcript(NamedTuple):
    session: str
    header: fields.Fields
    turns: list[Turn]

    def through(self, number: int) -> "Transcript":
        return self._replace(turns=[turn for turn in self.turns if turn.number <= number])


def new_session() -> str:
    letters = "".join("abcdefghjkmnpqrstuvwxyz23456789"[byte % 31] for byte in os.urandom(4))
    return f"{datetime.now():%Y-%m-%d-%H%M}-{letters}"


def path_of(session: str) -> str:
    return f"{FOLDER}/{session}.md"


def parse(session: str, text: str) -> Transcript:
    document = documents.salvage(text)
    pieces = re.split(rf"(?m)^{HEADING}$", document.body)
    line = document.first_line + pieces[0].count("\n")
    turns, seen = [], set[str]()
    for number, role, time, body in zip(*[iter(pieces[1:])] * 4, strict=True):
        turn = _turn(role, body, line)
        seen.update(attachment.trust for attachment in turn.attachments)
        tainted, after_a_file = (role == "assistant" and trust in seen for trust in (UNTRUSTED, PROJECT))
        turns.append(turn._replace(number=int(number), time=time, tainted=tainted, after_a_file=after_a_file))
        line += body.count("\n")
    return Transcript(session, document.fields, turns)


def _turn(role: str, body: str, line: int) -> Turn:
    """Parses a turn. Untrusted blocks are blanked, not cut, so that the words around them keep their line numbers."""
    attachments: list[Attachment] = []

    def take(match: re.Match[str]) -> str:
        first = line + body.count("\n", 0, match.start()) + 1
        attachments.append(
            Attachment(match[3].strip(), _unescape(match[4].removesuffix("\n")), first, match[2] or UNTRUSTED)
        )
        return "\n" * match[0].count("\n")

    # A block that was never closed runs to the end of its turn.
    own = re.sub(_BLOCK, take, body)
    given = re.search(r"(?m)^<!-- given:(.*)-->$", own)
    own = own.replace(given[0], "", 1) if given else own
    looked = re.search(r"(?m)^<!-- looked:(.*)-->$", own)
    own = own.replace(looked[0], "", 1) if looked else own
    text = own.lstrip("\n")
    ids = tuple(given[1].split()) if given else ()
    turn = Turn(role, _unescape(text.rstrip()), "", tuple(attachments), ids, line=line + len(own) - len(text))
    return turn._replace(looks=_looks(looked[1])) if looked else turn


def _looks(written: str) -> tuple[Look, ...]:
    try:
        rows = json.loads(written)
        return tuple(
            Look(str(path), int(line), str(version), bool(whole), str(pattern), *map(str, draft))
            for path, line, version, whole, pattern, *draft in rows
        )
    except (ValueError, TypeError):  # edited by hand or by a purge; the model can look again
        return ()


def _escape(text: str) -> str:
    clean = disk.unix_lines(secrets.redact(text)).replace("\0", "")
    return re.sub(_STRUCTURE, r"\\\1", clean)


def _unescape(text: str) -> str:
    return re.sub(_STRUCTURE, lambda match: match[1].removeprefix("\\"), text) if "\\" in text else text


def render_turn(turn: Turn, number: int) -> str:
    heading = f"## {number} {turn.role} {turn.time or dates.now()}"
    parts = [f"{heading}\n<!-- given: {' '.join(turn.given)} -->" if turn.given else heading]
    if turn.looks:
        looks = secrets.redact(json.dumps(turn.looks, ensure_ascii=False)).replace(">", "\\u003e")
        parts[0] += f"\n<!-- looked: {looks} -->"
    words = thinking.answer(turn.text) if turn.role == "assistant" else turn.text
    parts += [_escape(words).strip("\n")] if words.strip() else []
    for attachment in turn.attachments:
        text = _escape(attachment.text).strip("\n")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
        name = " ".join(secrets.redact(attachment.name).replace("`", "").split())[:200]
        parts.append(
            f"{fence}untrusted{'' if attachment.is_untrusted else f'={attachment.trust}'} {name}".rstrip()
            + f"\n{text}\n{fence}"
        )
    return "\n" + "\n\n".join(parts) + "\n"


def last_turn(text: str) -> int:
    text = f"\n{text}"  # a file may have no header
    end = len(text)
    while (end := text.rfind("\n## ", 0, end)) >= 0:
        if match := re.match(rf"(?m){HEADING}$", text[end + 1 : end + 100]):
            return int(match[1])
    return 0


def before_turn(text: str, number: int) -> str:
    """Returns a transcript without this turn and those after it."""
    start = next((found for found in re.finditer(rf"(?m)^{HEADING}$", text) if int(found[1]) == number), None)
    return text[: start.start()].rstrip("\n") + "\n" if start else text


def extended(text: str, session: str, turns: Iterable[Turn], header: Mapping[str, Any]) -> str:
    if not text:
        safe = {key: secrets.redact(value) if isinstance(value, str) else value for key, value in header.items()}
        text = documents.render({"session": session, "created": dates.now(), **safe}, "").rstrip() + "\n"
    return "".join([text, *(render_turn(turn, number) for number, turn in enumerate(turns, last_turn(text) + 1))])


def fork(session: str, text: str, kept: str) -> tuple[str, str] | None:
    """Returns the name and text of a new conversation with the turns from where `text` parts from `kept`, or None."""
    from hashlib import sha256

    def said(turn: Turn) -> object:
        return turn.role, turn.text, [attachment.text for attachment in turn.attachments]

    whole, others = parse(session, text), list(map(said, parse(session, kept).turns))
    at = next((at for at, turn in enumerate(whole.turns) if others[at : at + 1] != [said(turn)]), None)
    if at is None:
        return None
    first, *rest = whole.turns[at:]
    # The replies had seen the earlier attachments, so they keep that standing.
    seen = sorted({file.trust for turn in whole.turns[:at] for file in turn.attachments} & {UNTRUSTED, PROJECT})
    marks = (Attachment(f"read in {session}", "", trust=trust) for trust in seen)
    first = first._replace(attachments=(*first.attachments, *marks))
    name = f"{session}-{sha256(text.encode('utf-8', 'replace')).hexdigest()[:4]}"
    return name, extended("", name, [first, *rest], whole.header | {"session": name, "created": first.time})


def copied(text: str) -> list[str] | None:
    """Returns the keys of the outside messages that were copied here, whatever has become of their turns since."""
    found = re.search(_COPIED, text[: first_heading(text)])
    return found[1].split() if found else None


def with_copied(text: str, keys: Iterable[str]) -> str:
    at = first_heading(text)
    top = re.sub(_COPIED, "", text[:at]).rstrip("\n")
    return f"{top}\n<!-- copied: {' '.join(keys)} -->\n\n{text[at:]}"


def first_heading(text: str) -> int:
    found = re.search(rf"(?m)^{HEADING}$", text)
    return found.start() if found else len(text)


def with_orders_marked(turns: list[Turn]) -> list[Turn]:
    """Returns the turns with each order as an attachment. Its end cannot be told, so it takes the rest of its turn."""
    found, seen = [], False
    for turn in turns:
        # An assistant quotes documents all day, and what it has read was marked as it came in.
        if not turn.tainted and (at := orders.start_of(turn.text, quoting=turn.role == "user")) is not None:
            order = Attachment(ORDER, turn.text[at:], turn.line + turn.text.count("\n", 0, at))
            turn, seen = turn._replace(text=turn.text[:at], attachments=(order, *turn.attachments)), True
        found.append(turn._replace(tainted=True) if seen and turn.role == "assistant" else turn)
    return found


def with_vouched(turns: list[Turn]) -> list[Turn]:
    """Returns the turns with what the person vouched for as part of their own words."""
    found = []
    for turn in turns:
        words = "\n\n".join([turn.text, *(file.text for file in turn.attachments if file.trust == VOUCHED)]).strip()
        others = tuple(file for file in turn.attachments if file.trust != VOUCHED)
        found.append(turn if others == turn.attachments else turn._replace(text=words, attachments=others))
    return found


def for_learning(turns: list[Turn]) -> list[Turn]:
    """Returns the turns as the checks read them: vouched text is the person's, and an order to an AI is not."""
    return with_orders_marked(with_vouched(turns))


def vouching(text: str) -> str:
    """Returns a transcript in which all that the person attached or pasted is vouched for."""

    def vouched(block: re.Match[str]) -> str:
        is_theirs = block[4].strip() and block[2] in (None, PROJECT)  # what a model read is only marked, and not kept
        return f"{block[1]}untrusted={VOUCHED}{block.string[block.start(3) : block.end()]}" if is_theirs else block[0]

    return re.sub(_BLOCK, vouched, text)
