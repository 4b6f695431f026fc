"""Gemini in Google Takeout: a flat list of prompts with their answers, and no conversations."""

import os
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from itertools import chain, islice
from typing import Any

from mdmem.formats.transcripts import Attachment
from mdmem.importers import records
from mdmem.importers.records import Json, LeftOut, Message, list_of, object_of, objects_of, text_of, time_of
from mdmem.text import dates

TOOL = "gemini"
PAUSE_SECONDS = 30 * 60  # a longer one starts a new conversation

_ENGLISH = "Prompted "
_LABEL = r"[^\s:：]{1,20}(?: [^\s:：]{1,20}){0,2} ?(?:: |：)"  # up to three words and a colon
_SAMPLE = 50
_ENOUGH_TO_TELL = 5
_BREAKS = {"p": "\n\n", "div": "\n", "br": "\n", "li": "\n- ", "tr": "\n", "td": " | ", "th": " | ", "pre": "\n```\n"}


def is_activity(item: Json) -> bool:
    products = " ".join(map(text_of, [item.get("header"), *list_of(item.get("products"))]))
    return "title" in item and "time" in item and bool(re.search("Gemini|Bard", products))


def read(items: Iterable[Any], left_out: LeftOut) -> Iterator[records.Record]:
    entries = map(object_of, items)
    sample = list(islice(entries, _SAMPLE))
    prefix, group, last = _prefix(sample), list[list[Message]](), 0.0
    for entry in chain(sample, entries):
        exchange = _exchange(entry, prefix) if is_activity(entry) else []
        if not exchange:
            left_out["activity other than prompts"] += 1
            continue
        moment = dates.moment_of(exchange[0].time)
        if group and abs(moment - last) > PAUSE_SECONDS:
            yield _conversation(group)
            group = []
        group.append(exchange)
        last = moment
    yield from [_conversation(group)] if group else ()


def _conversation(group: list[list[Message]]) -> records.Conversation:
    in_order = sorted(group, key=lambda exchange: dates.moment_of(exchange[0].time))
    return records.Conversation(TOOL, in_order[0][0].id, list(chain.from_iterable(in_order)))


def _prefix(sample: list[Json]) -> str:
    """Returns the word before each prompt. It is in the account's language, so it is told from what titles share."""
    if any(_title(entry).startswith(_ENGLISH) for entry in sample):
        return _ENGLISH
    titles = list({_title(entry) for entry in sample if entry.get("safeHtmlItem")})
    shared = os.path.commonprefix(titles)  # noqa: RUF071
    if labelled := re.match(_LABEL, shared):
        return labelled[0]
    return shared[: max(map(shared.rfind, " :：")) + 1] if len(titles) >= _ENOUGH_TO_TELL else ""


def _title(entry: Json) -> str:
    return text_of(entry.get("title")).replace("\xa0", " ")


def _exchange(entry: Json, prefix: str) -> list[Message]:
    title, time, id = _title(entry), time_of(entry.get("time")), text_of(entry.get("time"))
    answer = "\n\n".join(_plain(text_of(item.get("html"))) for item in objects_of(entry.get("safeHtmlItem")))
    if not title.startswith(prefix) or not (prefix or answer):
        return []
    names = filter(None, map(text_of, [*list_of(entry.get("attachedFiles")), entry.get("imageFile")]))
    prompt = Message("user", title.removeprefix(prefix), time, id, tuple(Attachment(name, "") for name in names))
    return [prompt, Message("assistant", answer, time, id)]


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.pieces.append("\n\n" if re.fullmatch(r"h\d|table|[ou]l", tag) else _BREAKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self.pieces.append(_BREAKS[tag] if tag == "pre" else "")

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)


def _plain(html: str) -> str:
    parser = _Text()
    parser.feed(html.replace("<![", "&lt;!["))  # the parser asserts on a marked section that it does not know
    parser.close()
    return re.sub(r"\n{3,}", "\n\n", "".join(parser.pieces)).strip()


def is_workspace_chat(item: Json) -> bool:
    return "conversation_turns" in item


def workspace_chat(item: Json, left_out: LeftOut) -> Iterator[records.Record]:
    messages = []
    for turn in objects_of(item.get("conversation_turns")):
        parts = objects_of(object_of(turn.get("system_turn")).get("text"))
        messages.append(Message("user", text_of(object_of(turn.get("user_turn")).get("prompt"))))
        messages.append(Message("assistant", "\n\n".join(text_of(part.get("data")) for part in parts)))
    title, created = text_of(item.get("title")), item.get("creation_time")
    yield records.Conversation(TOOL, text_of(created) or title, messages, title, time_of(created))
