"""Markdown as HTML. This is the only markup that enters the page, so all that a note or a model wrote is escaped."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlencode

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from mdmem.text import wikilinks

_OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_WIKILINK = re.compile(wikilinks.PATTERN)
_OUR_MARKS = re.compile(r"(?m)^<!-- mdmem:(?:start|end) -->$|^%% kanban:settings\n```\n\{.*\}\n```\n%%\s*\Z")
# A comment is dimmed and never hidden, since a model may be sent it. So is the id that ends a block.
_ASIDE = re.compile(r"<!--(?:(?!<!--|-->).)*-->|%%(?:(?!%%).)*%%|(?<= )\^[\w-]+\Z", re.DOTALL)
_NOTE_ID = re.compile(r"\bmem_[0-9a-f]{10}\b")
_DEEPEST = 100  # the parser drops what is nested deeper, and by its default that is a list of ten levels
_EXCERPT = 700  # characters
_CALLOUT = re.compile(r"\[!([\w-]+)\]([+-]?)[ \t]*")
_BOXES = {"[ ] ": "todo", "[x] ": "done", "[X] ": "done"}


def render(text: str, first_line: int = 1, links: Mapping[str, str] | None = None) -> str:
    """Returns HTML in which each block carries its lines in the file. `links` has each target's citation."""
    env = {"links": links or {}, "closing": []}
    tokens = _PARSER.parse(_OUR_MARKS.sub("", text), env)
    for at, token in enumerate(tokens):
        if token.map and token.nesting >= 0:
            token.attrs |= {"data-first": token.map[0] + first_line, "data-last": token.map[1] + first_line - 1}
        if alignment := token.attrs.pop("style", None):  # the content policy allows no inline style
            token.attrs["class"] = str(alignment).rpartition(":")[2]
        if token.type == "inline" and at > 1 and tokens[at - 2].type == "list_item_open":
            _mark_task(tokens[at - 2], token.children or [])
        if token.type == "inline" and at > 1 and tokens[at - 2].type == "blockquote_open":
            _mark_callout(tokens, at)
    return str(_PARSER.renderer.render(tokens, _PARSER.options, env))


def render_property(value: str, links: Mapping[str, str]) -> str:
    """Returns a header's value as HTML. As in Obsidian, wikilinks and addresses are links and the rest is text."""
    return str(_PROPERTIES.renderInline(value, {"links": links, "closing": []}))


def excerpt(text: str) -> str:
    """Returns the start of a passage as plain text, without Markdown's marks."""
    words = (
        "".join(" " if child.type.endswith("break") else child.content for child in token.children or [token])
        for token in _PARSER.parse(text[:_EXCERPT])
    )
    return re.sub(r"^\[[ xX]\] ", "", " ".join(" ".join(words).split())) or text[:_EXCERPT]


def _mark_task(item: Token, words: list[Token]) -> None:
    if words and words[0].type == "text" and (box := _BOXES.get(words[0].content[:4])):
        item.attrs["class"], words[0].content = box, words[0].content[4:]


def _mark_callout(tokens: list[Token], at: int) -> None:
    """Makes a quote that starts with `[!kind]` a callout. Its title is the rest of that line, or the kind."""
    quote, first = tokens[at - 2], tokens[at]
    words = first.children or []
    if not words or words[0].type != "text" or not (mark := _CALLOUT.match(words[0].content)):
        return
    end = next((at for at, word in enumerate(words) if word.type.endswith("break")), len(words))
    words[0].content = words[0].content[mark.end() :] or mark[1].capitalize() * (end == 1)
    quote.attrs |= {"class": "callout", "data-callout": mark[1].lower()}
    tag = "summary" if mark[2] else "strong"
    title = Token("title_open", tag, 1, attrs={"class": "title"})
    first.children = [title, *words[:end], Token("title_close", tag, -1), *words[end + 1 :]]
    if mark[2]:  # it folds, and with `+` starts open
        quote.attrs |= {"open": ""} if mark[2] == "+" else {}
        quote.tag = next(token for token in islice(tokens, at, None) if token.level == quote.level).tag = "details"
        tokens[at - 1].hidden = tokens[at + 1].hidden = True


def _find_reference(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A footnote looks like a link's definition, which is not shown."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and reference(state, line, end, silent)


def _find_wikilink(state: StateInline, silent: bool) -> bool:
    found = _WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or not (found[1].strip() or found[2]):
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        link = wikilinks.Link.of(found)
        token.meta, token.content = link._asdict(), link.label or " › ".join(filter(None, link))
    state.pos = found.end()
    return True


def _find_aside(state: StateInline, silent: bool) -> bool:
    if found := _ASIDE.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("aside", "", 0).content = found[0]
        state.pos = found.end()
    return bool(found)


def _aside(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    return f'<span class="aside">{escape(tokens[at].content)}</span>'


def _text(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    """Renders plain text. A note's id, as a briefing cites it, becomes a link to the note."""
    words = escape(tokens[at].content)
    return words if env["closing"] else _NOTE_ID.sub(lambda id: f'<a href="{_to_file(id[0], "")}">{id[0]}</a>', words)


def _to_file(citation: str, heading: str) -> str:
    query = {"file": citation} | ({"heading": heading} if heading else {})
    return escape("#file?" + urlencode(query, errors="replace"))


def _wikilink(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    target, words = tokens[at].meta["target"], escape(tokens[at].content)
    if citation := env["links"].get(target):
        return f'<a class="wikilink" href="{_to_file(citation, tokens[at].meta["heading"])}">{words}</a>'
    search = escape("#search?" + urlencode({"query": target or tokens[at].content}, errors="replace"))
    return f'<a class="wikilink missing" href="{search}" title="Search for this">{words}</a>'


def _link_open(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    address = str(tokens[at].attrs["href"])
    path, _, heading = map(unquote, address.partition("#"))
    if _OUTSIDE.match(address):
        tag = f'<a href="{escape(address)}" title="{escape(address)}" target="_blank" rel="noopener noreferrer">'
    else:
        tag = f'<a href="{_to_file(env["links"][path], heading)}">' if path in env["links"] else "<span>"
    env["closing"].append("</span>" if tag == "<span>" else "</a>")
    return tag


def _link_close(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    return str(env["closing"].pop())


def _image(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    """Renders an image as its description. It is never loaded: its address alone could leak memory."""
    return f'<span class="image" title="Images are not loaded">{escape(tokens[at].content or "image")}</span>'


def _link_bare_addresses(parser: MarkdownIt) -> None:
    """As in Obsidian, only with a scheme: `setup.py` and `README.md` are not hosts."""
    parser.enable("linkify").options["linkify"] = True
    assert parser.linkify  # the `ui` extra installs it
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})
    parser.parse("https://example.invalid")


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable(["table", "strikethrough"])
    _link_bare_addresses(parser)
    parser.block.ruler.at("reference", _find_reference)
    parser.inline.ruler.before("link", "wikilink", _find_wikilink)
    parser.inline.ruler.before("autolink", "aside", _find_aside)
    for rule in (_text, _aside, _wikilink, _link_open, _link_close, _image):
        parser.add_render_rule(rule.__name__.removeprefix("_"), rule)  # each is named after its type of token
    parser.parse("*Its rules are compiled on first use, which must not be from two threads at once.*")
    return parser


_PARSER = _parser()
_PROPERTIES = MarkdownIt("zero")
_PROPERTIES.inline.ruler.push("wikilink", _find_wikilink)
for _rule in (_wikilink, _link_open, _link_close):
    _PROPERTIES.add_render_rule(_rule.__name__.removeprefix("_"), _rule)
_link_bare_addresses(_PROPERTIES)
_PROPERTIES.parse("Compiled now, like the other.")
