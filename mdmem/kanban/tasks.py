"""The tasks in a piece of Markdown, and the kind of each."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from mdmem import text
from mdmem.errors import UsageError
from mdmem.formats.board import has_tag
from mdmem.text import one_line, orders, wikilinks

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST = 200

_LABELS = r"to[- ]?dos?|next|next (?:steps?|actions?)|action items?|follow[- ]ups?"
MAY_HAVE_ONE = re.compile(r"(?i)\[[ x/-]\]|to[- ]?do|next|action|follow[- ]up|idea")
_BOX = re.compile(r"\[([ xX/-])\]\s+(.*)", re.DOTALL)
# "Next: ..." may end a line of the working memory. In a vault it as often starts a link to the next page.
_LABELLED = re.compile(
    rf"(?im)(?:^|(?<=[.;] ))[*_]*(?:(?:{_LABELS}|action)[*_]*:(?!:)[*_]*|(?-i:TODO)\b(?!::)|(?=idea:(?!:)))\s*(.+)"
)
_TASK_HEADING = re.compile(rf"(?i)\W*(?:{_LABELS})\W*")
_IDLE_HEADING = re.compile(r"(?i)\W*archived?\W*|.*\b(?:checklist|packing|shopping|groceries|ingredients|habits?)\b.*")
_NOTHING = re.compile(r"(?i)\W*(?:none|nothing\b.*|n/a|tbd|no (?:further|next|more) .*|done)?\W*")
_LINKS = rf"{wikilinks.PATTERN}|\[[^\]]*\]\([^)]*\)"
_INTENT = re.compile(
    r"(?i)(?:(?:(?:I|we|the user|user) )?(?:(?:still|also|really) )?(?:needs?|wants?|plans?|ha(?:ve|s)) to"
    r"|I should|I'd like to|remind me to|remember to|don['’]t forget to) (?!be\b|not\b)(.+)"
)
_STANDING = re.compile(r"(?i)\b(?:always|never|every|each|when|whenever|if|unless|because|before \w+ing)\b")
_NAME = r"(?-i:[A-Z][^\W\d]+)"
_SIGNS = {
    "reach-out": r"(?:reach out|get in touch|follow up with|contact|e-?mail|message|ping|dm|call|phone|ring|ask|thank"
    r"|invite|introduce|(?:write|talk|speak|reply) (?:to|with)|meet)\b(?! (?:the )?(?:api|function|endpoint)\b|\s*`)",
    "person-to-research": rf"(?:research|look up|look into|read up on|find out about) "
    rf"(?:(?:dr|prof)\.? )?{_NAME} {_NAME}|(?:(?:research|look up|find out) )?who\b",
    "tool-to-try": r"(?:try(?! to\b| again\b| \w+ing\b)|check out|evaluate|test[- ]drive|play with|trial)\b"
    r"|give .{1,30} a (?:try|go|spin)\b",
    "idea-to-prototype": r"(?:prototype|idea|spike|mock up|sketch|experiment|what if|try \w+ing)\b"
    r"|.*\b(?:an? (?:\w+ )?prototype|proof of concept)\b",
    "read-deeper": r"(?:(?:re-?)?read|study|skim|watch|listen to|research|learn|(?:look|dig) into|finish reading)\b",
}
KINDS = (*_SIGNS, "task")


class Task(NamedTuple):
    words: str
    ticked: bool = False
    ordered: bool = False  # it is, or follows, someone's order to an AI


def in_markdown(body: str) -> list[Task]:
    if not MAY_HAVE_ONE.search(body):
        return []
    body = re.sub(r"(?s)<!--(?:(?!<!--).)*?-->|%%.*?%%", "", body)
    return [task for blocks in _sections(body) for task in _in_section(blocks)]


def in_fact(fact: str) -> list[Task]:
    """Returns the tasks in a one-fact note, which may also just state an intent. A standing rule is no task."""
    prose = text.sentences(fact) if "```" not in fact and "~~~" not in fact and "\n    " not in fact else []
    meant = (_INTENT.match(sentence) for sentence in prose if not _STANDING.search(sentence))
    return in_markdown(fact) or [Task(match[1], ordered=orders.is_order(fact)) for match in meant if match]


def inert(words: str) -> str:
    """Returns the words as one line that loads nothing, hides nothing and has no id in a Markdown viewer."""
    words = re.sub(r"[\x00-\x08\x0e-\x1f\x7f]|\s\^[A-Za-z0-9-]+\s*$", "", words.encode("utf-8", "replace").decode())
    words = re.sub(r"%(?=%)|!+(?=\[)", "", words)
    # Code is shown as it is written, so only outside it does HTML need escaping.
    words = re.sub(r"(`[^`]+`)|\\*<(?=[A-Za-z/!])(?!https?:)", lambda match: match[1] or "&lt;", one_line(words))
    return words.strip()


def card_words(words: str) -> str:
    """Returns a task's words, cleaned and shortened for a card, or "" if it asks for nothing."""
    words = re.sub(r"(?i)^to[- ]?do:\s*|^(?:\[.\]\s+)+", "", inert(words[: 4 * LONGEST]))
    if _NOTHING.fullmatch(words):
        return ""
    if len(words) > LONGEST:
        words = re.sub(r"\[([^\[\]]+)\]\([^()]*\)", r"\1", words)
    if len(words) > LONGEST:  # a link or a piece of code that is cut open would swallow what follows
        words = inert(re.sub(r"[\[\]`]", "", one_line(words, LONGEST)))
    words = words.removesuffix(".") if not words.endswith("..") else words
    return words[:1].upper() + words[1:] if re.match(r"[a-z]+ ", words) else words


class _Block(NamedTuple):
    words: str
    role: str  # heading, item (its first paragraph) or prose
    depth: int  # of lists


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def _sections(body: str) -> Iterator[list[_Block]]:
    """Yields the blocks under each heading, less code, and less archives and checklists with all that is under them."""
    tokens = _parser().parse(body)
    blocks: list[_Block] = []
    idle_from, depth = "h9", 0
    for at, token in enumerate(tokens):
        depth += token.nesting if token.tag == "li" else 0
        if token.type != "inline":
            continue
        if tokens[at - 1].type == "heading_open":
            yield blocks
            level, blocks = tokens[at - 1].tag, [_Block(token.content, "heading", 0)]
            if level <= idle_from:
                idle_from = level if _IDLE_HEADING.fullmatch(token.content) else "h9"
        elif idle_from == "h9":
            blocks.append(_Block(token.content, "item" if tokens[at - 2].type == "list_item_open" else "prose", depth))
    yield blocks


def _in_section(blocks: list[_Block]) -> Iterator[Task]:
    found = list(_tasks(blocks))
    # Where an order ends cannot be told, so it takes the rest of its section.
    first_order = next((at for at, block in enumerate(blocks if found else ()) if orders.is_order(block.words)), None)
    return (task._replace(ordered=first_order is not None and at >= first_order) for at, task in found)


def _tasks(blocks: list[_Block]) -> Iterator[tuple[int, Task]]:
    listed = False  # the list here is one of tasks
    within = 0  # the depth of the task whose steps and remarks these are
    for at, block in enumerate(blocks):
        if within and block.depth >= within + (block.role == "item"):
            continue
        found = list(_in_block(block, listed))
        within = block.depth if found else 0
        if not block.depth:
            listed = bool(_TASK_HEADING.fullmatch(block.words))
        yield from ((at, task) for task in found)


def _in_block(block: _Block, listed: bool) -> Iterator[Task]:
    if block.role == "item" and (box := _BOX.match(block.words)):
        label = _LABELLED.search(box[2], box[2].find("\n") % (len(box[2]) + 1))  # on a later line, it ends the item
        yield Task(box[2][: label.start()] if label else box[2], box[1] in "xX-")
        yield from _in_block(_Block(box[2][label.start() :], "prose", block.depth), listed) if label else ()
    elif block.role == "item" and listed and block.depth == 1:
        if not re.match(r"\[.\](?:\s|$)", block.words):
            yield Task(block.words.strip("~"), block.words.startswith("~~"))
    elif block.role != "heading":
        outside_code = re.sub(r"`[^`]*`", lambda code: "`" * len(code[0]), block.words)
        for label in _LABELLED.finditer(outside_code):
            words = block.words[label.start(1) : label.end(1)]
            if re.search(r"\w", re.sub(_LINKS, "", words)):
                yield Task(words)


def tagged_kind(words: str) -> str | None:
    return next((kind for kind in KINDS if has_tag(words, kind)), None)


def kind_of(words: str) -> str:
    """Returns a task's kind by its tag, else by its opening words. Those are English: other languages give `task`."""
    start = re.sub(r"[\[\]*_]", "", words)
    return tagged_kind(words) or next((kind for kind, sign in _SIGNS.items() if re.match(sign, start, re.I)), "task")


def kind_named(spelling: str) -> str:
    found = [kind for kind in KINDS if kind.startswith(spelling.lower().removeprefix("#"))]
    if len(found) != 1:
        raise UsageError(f"`{spelling}` is not a kind. Use one of {', '.join(KINDS)}.")
    return found[0]
