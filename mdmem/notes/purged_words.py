"""Which words a purge takes: a note's own, however they are spelled, and the sentences that repeat them."""

import json
import re
from contextlib import suppress
from functools import reduce
from typing import Any
from urllib.parse import unquote

from mdmem import text
from mdmem.formats import documents, notes, router, sections, transcripts, working
from mdmem.recall.facts import Fact, without
from mdmem.text import one_line, wikilinks
from mdmem.text.compare import comparison_key

MARK = "[purged]"
CONVERSATIONS = ("transcripts/", "sessions/")
_START = 40  # characters by which a shortened copy, in a commit message, is known
_TELLING = 4  # terms that make one sentence of several worth erasing by itself
# What may stand between two words of a phrase: YAML, JSON, Markdown and file names each spell it their own way.
_GAP = r"(?=[\W_])(?:\\[nt]|_|[^\w\n])*+\n{0,2}[^\w\n]*+"
_NO_SESSION = "-"  # "" is the session of every note that was written by hand


class Wording:
    def __init__(self, versions: list[dict[str, Any]], projects: dict[str, str]) -> None:
        """`versions` has the note's values and path for each wording that it has had. An agent's line has no path.

        `projects` has the conversation that it came from, by the name of the project that keeps it.
        """
        self._projects = projects
        self._facts = list({Fact.of(version) for version in versions})
        texts = {version["text"] for version in versions}
        quoted = (line for version in versions for line in (version.get("quote") or "").split("\n"))
        phrases = {phrase for words in texts for phrase in _phrases(words)} | set(filter(_says_something, quoted))
        # A note such as "test" must not take that word out of every page, header and heading.
        self._everywhere = _any_of({phrase for phrase in phrases if not re.fullmatch(r"\W*[A-Za-z]{0,11}\W*", phrase)})
        self._in_speech = _any_of(phrases)
        self._starts = [comparison_key(one_line(words))[:_START] for words in texts]
        self._ids = {version["id"] for version in versions}
        self.pages = {f"wiki/{page}" for version in versions if (page := version.get("extra", {}).get("wiki"))}
        paths = self.pages.union(version["path"] for version in versions if "path" in version)
        self._names = {re.split(r"[\\/]", path)[-1] for path in paths}

    def is_its_page(self, path: str, content: str) -> bool:
        """True if this file is the note's page. The name is not enough: the note may mean a page in a vault."""
        return path in self.pages and (any(id in content for id in self._ids) or self.is_in(content))

    def is_in(self, words: str) -> bool:
        return bool(self._everywhere.search(words))

    def from_file(self, path: str, content: str, in_project: bool = False) -> str:
        if router.is_generated(path):
            content = "\n".join(line for line in content.split("\n") if not self._links_to_note(line))
        elif path.startswith(("briefings/", "planning/kanban")):
            content = "\n".join(map(self._from_listing, content.split("\n")))
        elif path.startswith(CONVERSATIONS):
            content = self._from_conversation(path, content)
        elif path in (working.HANDOFF, working.WORKING_MEMORY) and (section := sections.read(content)):
            lines = (self._from_progress(line, content, in_project) for line in section.split("\n"))
            content = content.replace(section, "\n".join(lines))
        if notes.is_note(path):  # its quote may be the same sentence; a bare [ would read as a list
            return self._everywhere.sub(MARK.strip("[]"), content)
        return self._everywhere.sub(MARK, content) if documents.is_markdown(path) else content

    def _links_to_note(self, line: str) -> bool:
        return line.startswith("- [") and any(f"/{name})" in unquote(line) for name in self._names)

    def _from_listing(self, line: str) -> str:
        """Scrubs a card or a briefing's line. One that cites the note goes whole: it may have any of its words."""
        if not line.startswith("- "):
            return line
        linked = set(map(wikilinks.name_of, wikilinks.targets(line)))
        if any(id in line for id in self._ids) or not linked.isdisjoint(map(wikilinks.name_of, self._names)):
            return f"- {MARK}"
        cited = re.search(r"sessions/(\S+)\.md", line)
        return self._from_line(line, cited[1] if cited else _NO_SESSION)

    def _from_progress(self, line: str, content: str, in_project: bool) -> str:
        """Scrubs a line of the handoff or a working memory like the summary that it was copied from."""
        if named := re.fullmatch(r"(- \*\*(.+?)\*\* \([\d-]+\): )(.*)", line):
            # A project's threads do not say which conversation they are from.
            sessions = self._projects.values() if in_project else [self._projects.get(named[2], _NO_SESSION)]
            return named[1] + reduce(self._from_line, sessions or [_NO_SESSION], named[3])
        session = working.line_session(line, content) or _NO_SESSION
        return self._from_line(line, session) if line.startswith("- ") and not line.startswith("- **") else line

    def _from_conversation(self, path: str, content: str) -> str:
        """Scrubs a transcript or summary, also of sentences that say it in other words, which recall would hide."""
        session, lines = path.rpartition("/")[2].removesuffix(".md"), content.split("\n")
        turns = transcripts.parse(session, content).turns
        given = {id: turn.number for turn in reversed(turns) for id in turn.given}
        turn, role = 0, ""
        for at in range(documents.salvage(content).first_line - 1, len(lines)):
            if heading := re.fullmatch(transcripts.HEADING, lines[at]):
                turn, role = int(heading[1]), heading[2]
            elif not lines[at].startswith(("<!-- given:", "```") if turns else "## "):
                lines[at] = self._from_line(lines[at], session, turn, role, given)
        return "\n".join(lines)

    def _from_line(
        self, line: str, session: str, turn: int = 0, role: str = "", given: dict[str, int] | None = None
    ) -> str:
        kept = without(self._facts, line, session, turn, role, given)
        if kept != line:
            # The mark comes first, so that no line can come to start like a heading or a fence.
            line = f"{'- ' * line.startswith('- ')}{MARK} {kept.removeprefix('- ')}".rstrip()
        return self._in_speech.sub(MARK, line)

    def from_message(self, message: str) -> str:
        def scrubbed(line: str) -> str:
            shortened = any(start in comparison_key(line) and len(start) == _START for start in self._starts)
            cited = line.partition(": ")[2]
            said = self.is_in(line) or self._in_speech.search(cited)
            # A commit to other notes cites their words, which stay in their files however alike they are.
            repeated = "\nNotes: " not in trailers and without(self._facts, cited, _NO_SESSION) != cited
            if shortened or said or repeated or any(name in line for name in self._names):
                return f"- {MARK}" if line.startswith("- ") else MARK
            return line

        words, mark, trailers = message.partition("\n\nChange: ")
        if "\n\n" in trailers:
            words, mark, trailers = message, "", ""
        return "\n".join(map(scrubbed, words.split("\n"))) + mark + trailers

    def from_log(self, content: str) -> str:
        return "\n".join(line for line in content.split("\n") if not self._is_in_record(line))

    def _is_in_record(self, line: str) -> bool:
        with suppress(ValueError, AttributeError):
            line = str(json.loads(line).get("words", ""))  # all else in the ledger is counts and ids
        return self.is_in(line) or without(self._facts, line, _NO_SESSION, 1) != line


def _says_something(line: str) -> bool:
    """False for a heading, or a quote such as "yes", which other files have in their own right."""
    return not re.match(r"#+ ", line) and len(text.terms(line)) > 1 and not re.fullmatch(r"\W*[A-Za-z]+\W*", line)


def _phrases(words: str) -> list[str]:
    lines = filter(_says_something, words.split("\n"))
    sentences = (part for part in text.sentences(words) if _says_something(part) and len(text.terms(part)) >= _TELLING)
    return [words[: notes.MAX_CHARACTERS], *lines, *sentences]


def _any_of(phrases: set[str]) -> re.Pattern[str]:
    def spelled(phrase: str) -> str:
        words = re.findall(r"[^\W_]+", phrase)
        return _GAP.join(words) if len(words) > 1 else re.escape(phrase.strip(" .") or phrase)

    choices = "|".join(map(spelled, sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))) or "(?!)"
    return re.compile(rf"(?i)(?:(?<![a-z0-9])|(?<=\\n))(?:{choices})(?![a-z0-9])")
