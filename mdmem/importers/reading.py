"""Telling each file's format from its content, and reading it into records."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from mdmem import disk
from mdmem.errors import Refused
from mdmem.formats import documents
from mdmem.importers import agents, files, streaming
from mdmem.importers.exports import Exports
from mdmem.importers.files import File
from mdmem.importers.formats import chatgpt, claude, gemini_cli, lists, memory_folder, messages, opencode, takeout
from mdmem.importers.records import MEDIA, Fact, Json, LeftOut, Project, Record, Skipped, object_of, text_of
from mdmem.text import one_line

UNKNOWN = "it is in no format that mdmem knows"
_MARKDOWN = "it is plain Markdown; `mdmem mount` searches such a folder where it is"
_UPLOADED = "it came with an export and may be someone else's upload; if it is yours, import it by itself"
_MANIFEST = "it holds only links; download the zips that it links to, and import their folder"
_PASTED = "the pasted text"
_ACCOUNT = "files of account details and settings"
_ACCOUNT_KEYS = {"email", "email_address", "phone_number", "rating", "is_anonymous", "export_files"}
_ACCOUNT_FILE = re.compile(r"(?:users?|user_settings|message_feedback|export_manifest|manifest-.*)\.json")
_JSON = re.compile(r'(?:\s|//[^\n]*\n)*(?:\{\s*["}]|\[\s*(?:[{\]]|\[\s*[\[{]|"|\d+\s*,))')
_LOOKED_AT = 8 * 1024 * 1024
_MAX_TEXT_BYTES = 1024 * 1024


def records(found: Iterable[File | Skipped], left_out: LeftOut) -> Iterator[Record]:
    """Yields the records in some files, going through `found` twice."""
    # A project's memories wait for its name, which is in another file.
    names: dict[str, str] = {}
    waiting: list[Fact] = []
    for record in _files(found, left_out):
        if isinstance(record, Project):
            names[record.id] = one_line(record.name, 80)
        elif isinstance(record, Fact) and record.project:
            waiting.append(record)
        else:
            yield record
    for fact in waiting:
        yield fact._replace(text=f"{name}: {fact.text}") if (name := names.get(fact.project)) else fact


def _files(found: Iterable[File | Skipped], left_out: LeftOut) -> Iterator[Record | Project]:
    """Yields each file's records. A file that fails gives those before the fault, then the reason."""
    exports, folders = Exports(found), memory_folder.Folders()
    for file in found:
        if isinstance(file, Skipped):
            yield file
            continue
        vendors = exports.vendors(file)
        try:
            for record in _file(file._replace(vendors=vendors), folders, left_out):
                if vendors and not isinstance(record, Skipped) and record.tool not in vendors:
                    raise Refused(_UPLOADED)
                yield record
        except (*files.FAULTS, Refused) as error:
            yield Skipped(file.name, files.reason_of(error))
    yield from folders.records(_MARKDOWN)


def pasted(text: str, left_out: LeftOut) -> Iterator[Record]:
    text, name = _without_copy_debris(text), _PASTED
    if _JSON.match(text):
        return records([_as_file(File(name, b"", io.BytesIO(), alone=True), text)], left_out)
    if len(text) > _MAX_TEXT_BYTES:
        return iter([Skipped(name, "it is too long for a list of memories; put documents in context/")])
    return lists.read(text)


def _without_copy_debris(text: str) -> str:
    """Strips the colour codes, BOMs, NULs and code fence that come with text copied from a chat or a terminal."""
    text = re.sub(r"\x1b\[[\d;]*m|[\ufeff\0]", "", disk.unix_lines(text)).strip()
    fenced = re.fullmatch(r"(?s)```\w*\n(.*)\n```", text)
    return fenced[1] if fenced else text


def _as_file(file: File, text: str) -> File:
    data = text.encode("utf-8", "replace")
    return file._replace(head=data[: files.HEAD_BYTES], stream=io.BytesIO(data))


def _file(file: File, folders: memory_folder.Folders, left_out: LeftOut) -> Iterator[Record | Project]:
    start = file.head.decode(json.detect_encoding(file.head), "replace")
    if _JSON.match(start):
        yield from _json(file, start, left_out)
    elif file.head[257:262] == b"ustar":
        raise Refused("it is a tar archive; unpack it, and import the folder")
    elif re.match(r"(?i)\s*<(?:!doctype )?html", start) and re.search(r"outer-cell|mdl-|My Activity", start):
        raise Refused("it is Takeout's HTML, whose dates cannot be read; export My Activity again as JSON")
    elif file.alone or documents.is_markdown(file.name.rpartition("/")[2]):
        yield from _text(file, folders, left_out)
    elif re.search(r"(?i)\.jsonl?(?:\.\w+)?$", file.name):  # by its name it should have been read, so say so
        raise Refused(UNKNOWN if start.strip() else "it is empty")
    else:
        left_out[MEDIA] += 1


def _text(file: File, folders: memory_folder.Folders, left_out: LeftOut) -> Iterator[Record | Project]:
    if file.vendors:
        raise Refused(_UPLOADED)
    data = file.stream.read(_MAX_TEXT_BYTES + 1)
    try:
        text = disk.decode(data)
    except Refused as error:
        raise Refused(UNKNOWN) from error
    if len(data) > _MAX_TEXT_BYTES:
        raise Refused(
            f"it is larger than {disk.size_of(_MAX_TEXT_BYTES)}, the most for a list or a memory file; split it"
        )
    if not file.alone:
        folders.add(file.name, text, file.time)
    elif memory_folder.is_typed(text):
        yield from memory_folder.facts(file.name, text, file.time)
    elif _JSON.match(text := _without_copy_debris(text)):
        yield from _json(_as_file(file, text), text, left_out)
    elif lists.is_a_list(text):
        yield from lists.read(text)
    elif not text:
        raise Refused("it is empty")
    else:
        raise Refused(_MARKDOWN if documents.is_markdown(file.name) else UNKNOWN)


def _json(file: File, start: str, left_out: LeftOut) -> Iterator[Record | Project]:
    stream = file.stream
    if start.lstrip().startswith("{"):
        looked_at = io.BytesIO()
        # Piece by piece, so that a file which is cut short still gives what it has.
        while looked_at.tell() < _LOOKED_AT and (more := stream.readline(_LOOKED_AT)):
            looked_at.write(more)
            if looked_at.tell() == len(more) and agents.reader_of(io.BytesIO(more)):
                break
        looked_at.seek(0)
        stream = files.replayed(looked_at.getvalue(), stream)
        if read := agents.reader_of(looked_at):
            yield read(file.name, agents.lines(stream), left_out)
            return
    yield from _items(file, streaming.items(stream, file.head), left_out)


def _items(file: File, items: Iterator[Any], left_out: LeftOut) -> Iterator[Record | Project]:
    """Yields the records in a JSON file's items. The first item that is recognised decides the format."""
    seen = []
    for item in islice(items, streaming.ITEMS_LOOKED_AT):
        seen.append(item)
        fields, everything = object_of(item), chain(seen, items)
        if messages.is_message(fields):
            yield messages.read(everything, file.time, left_out)
        elif takeout.is_activity(fields):
            yield from takeout.read(everything, left_out)
        elif isinstance(item, streaming.TooLarge) or _reader(fields):
            del seen[-1], fields
            yield from _read_each(file, chain(seen, [item], items), left_out)
        elif isinstance(item, str) and file.name == _PASTED:
            yield from lists.read("\n".join(f"- {one_line(text_of(memory))}" for memory in everything))
        else:
            seen[-1] = dict.fromkeys(fields)  # only its keys are needed, and it may be large
            continue
        return
    name = file.name.rpartition("/")[2]
    if name.startswith("manifest-") and not file.vendors:
        raise Refused(_MANIFEST)
    if file.alone or (seen and _ACCOUNT_KEYS.isdisjoint(seen[0]) and not _ACCOUNT_FILE.fullmatch(name)):
        raise Refused(UNKNOWN if seen else "it is an empty list")
    left_out[_ACCOUNT] += 1


def _read_each(file: File, items: Iterator[Any], left_out: LeftOut) -> Iterator[Record | Project]:
    for number, item in enumerate(items, 1):
        if isinstance(item, streaming.TooLarge):
            yield Skipped(f"{file.name}, item {number}", f"it is larger than {streaming.MAX_ITEM_BYTES >> 20} MB")
        elif read := _reader(object_of(item)):
            yield from read(item, left_out)
        else:
            yield Skipped(f"{file.name}, item {number}", UNKNOWN)


def _reader(item: Json) -> Any:
    readers = (
        (chatgpt.recognises, chatgpt.read),
        (claude.is_conversation, claude.conversation),
        (claude.is_project, claude.project),
        (claude.is_memory, claude.memory),
        (takeout.is_workspace_chat, takeout.workspace_chat),
        (gemini_cli.recognises, lambda item, left_out: [gemini_cli.replay("a Gemini CLI chat", [item], left_out)]),
        (opencode.is_an_export, opencode.exported),
        (messages.is_wrapped, messages.unwrap),
    )
    return next((read for recognises, read in readers if recognises(item)), None)
