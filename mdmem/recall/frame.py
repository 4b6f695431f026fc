"""How memory is put in front of a model: cited once per file, and framed as data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mdmem.recall.request import Hit, PastCommit, Recall
from mdmem.text import tokens

NOTHING = "Memory has nothing to add so far."
WEAK = "(weak match)"
PAST = "(transcripts are past conversations: what was decided there holds, but a request for one reply does not)"
SETTLED = "with how it ended"
LATER = "later; where they differ the newest wins"
RETIRED = "a note that said this has since been retired"
CUT = "only a part of its message"
_PATHS = 3  # named with a commit


def render(hits: Iterable[Hit], commits: Iterable[PastCommit] = (), brief: bool = False) -> str:
    """Returns the hits as text: files in the order of their best passage, and passages in their file's order.

    With `brief`, notes come first and each is a line that is cited by its id, since its path only repeats its words.
    """
    files: dict[str, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: not hit.id) if brief else hits:
        files.setdefault(hit.path, []).append(hit)
    return "\n".join([*(render_file(passages, brief) for passages in files.values()), *map(render_commit, commits)])


def note_line(words: str, id: str, *about: str | None) -> str:
    return f"- {words} ({', '.join(filter(None, [*about, id[:10]]))})"


def expiry(day: str | None) -> str:
    return f"expires {day[:10]}" if day else ""


def render_commit(commit: PastCommit) -> str:
    return f"[{commit_citation(commit)}]\n{defused(commit.text)}"


def commit_citation(commit: PastCommit) -> str:
    paths = " ".join(" ".join(commit.paths[:_PATHS]).split()) + " …" * (len(commit.paths) > _PATHS)
    return defused("; ".join([f"{commit.citation} {commit.date} {paths}".rstrip(), *commit.marks]))


def render_file(hits: list[Hit], brief: bool = False) -> str:
    hits = sorted(hits, key=lambda hit: hit.lines)
    if brief and (first := hits[0]).id:
        about = ("shared" * (first.scope == "shared"), first.date, *first.marks)
        return defused(note_line("\n".join(hit.text for hit in hits), first.id or "", *about))
    return f"[{citation(hits)}]\n{defused(under_headings(hits))}"


def under_headings(hits: list[Hit]) -> str:
    return "\n".join(line for heading, hit in with_headings(hits) for line in (heading, hit.text) if line)


def with_headings(hits: list[Hit]) -> Iterator[tuple[str, Hit]]:
    """Yields a file's hits in order, each with its heading if that is new. "Drop it" may hold for staging only."""
    section = said = ""
    for hit in sorted(hits, key=lambda hit: hit.lines):
        lead = hit.section.removeprefix(f"{section} > ")
        was_just_said = lead.endswith((":", "*")) and said.endswith(lead)  # a list's first line may be a hit itself
        name = hit.section or hit.citation.rpartition("/")[2]  # back at the top of the page
        yield "" if hit.section == section or was_just_said else f"# {' '.join(name.split())}", hit
        section, said = hit.section, hit.text


def citation(hits: list[Hit]) -> str:
    """Returns a file's citation, such as `docs/setup.md:3,9-12 2026-07-02`. A date in the path is not repeated."""
    spans: list[list[int]] = []
    for first, last in sorted(hit.lines for hit in hits):
        if spans and first <= spans[-1][1] + 2:
            spans[-1][1] = max(last, spans[-1][1])
        else:
            spans.append([first, last])
    lines = ",".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
    path, date = defused(" ".join(hits[0].citation.splitlines())), hits[0].date
    marks = dict.fromkeys(defused(mark) for hit in hits for mark in hit.marks)
    return "; ".join([f"{path}:{lines}" + (f" {date}" if date and date not in path else ""), *marks])


def what_is_cited(printed: str) -> str:
    """Returns the path or commit in a citation, without the brackets, lines, date and marks that it is printed with."""
    printed = printed.strip()
    if commit := re.match(r"\[?(git:[0-9a-f]{7,64})\b", printed):
        return commit[1]
    if file := re.fullmatch(r"(\[)?(.+?\.\w+):[\d,-]+(?: [\d-]{10})?(?:; .*)?(?(1)\])", printed):
        return file[2]
    return re.sub(r":[\d,-]+$", "", printed)


def defused(text: str) -> str:
    """Returns `text` altered so that it cannot open or close one of our frames."""
    return (
        re.sub(
            r"(?i)<(?=\s*/?\s*(memory|untrusted|attached|instructions|turn|notes|handoff|working-memory|operations)\b)",
            "‹",
            text,
        )
        if "<" in text
        else text
    )


def framed(text: str, tag: str = "memory") -> str:
    return f"<{tag}>\n{defused(text)}\n</{tag}>"


def only(recall: Recall, hits: Sequence[Hit], commits: Sequence[PastCommit] = ()) -> Recall:
    """Returns what was recalled beside a message, cut down to these hits and commits."""
    rendered = render(hits, commits, brief=True)
    cut = replace(recall, hits=tuple(hits), commits=tuple(commits), text=rendered, tokens=tokens(rendered))
    return replace(cut, tier=0, weak=False) if recall.text and not rendered else cut


def for_model(recall: Recall, small: bool = False) -> str:
    """Returns the framed memory that is added to a message, if any. A `small` model would read our remarks back."""
    has_requests = any("transcripts/" in hit.citation and hit.text.startswith("user: ") for hit in recall.hits)
    remarks = [] if small else [WEAK] * recall.weak + [PAST] * has_requests
    return framed("\n".join([*remarks, recall.text])) if recall.text else ""
