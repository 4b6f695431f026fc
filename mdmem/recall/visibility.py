"""What may be recalled. Dead and held notes stay out, and transcripts are no back door for them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from mdmem import text
from mdmem.formats import notes, summaries
from mdmem.formats.notes import Liveness
from mdmem.index.records import Block, File, Passage, digest_of
from mdmem.index.source_index import SourceIndex
from mdmem.recall import facts
from mdmem.recall.facts import Fact
from mdmem.recall.question import Question
from mdmem.recall.repeats import Repeats
from mdmem.recall.request import Request
from mdmem.recall.scoring import Candidate
from mdmem.text.words import is_small_talk

_GENERATIONS = 20


class Choice(NamedTuple):
    """A passage, with the words of it that may be shown. It is `loaded` if the model has it already."""

    candidate: Candidate
    text: str
    marks: tuple[str, ...]
    loaded: bool

    @property
    def score(self) -> float:
        return self.candidate.score


def _still_matches(candidate: Candidate, words: str, question: Question) -> bool:
    """False if what matched was the part that is hidden, or if it is a mere "Noted." next to a match."""
    if not words or (candidate.passage.role and not candidate.own and is_small_talk(words)):
        return False
    return words == candidate.passage.text or not question.weights.keys().isdisjoint(text.terms(words))


def _without_echoes(live: list[Fact], candidate: Candidate, words: str) -> str:
    """Drops a conversation's sentences that a live note says already: they add nothing, and must not rival it."""
    if not live or not candidate.file.is_conversation:
        return words
    said = [fact.terms.union(fact.quote.split()) for fact in live]
    sentences = text.sentences(words)
    kept = [sentence for sentence in sentences if not any(map(set(text.terms(sentence)).issubset, said))]
    return words if len(kept) == len(sentences) else " ".join(kept)


class Visibility:
    def __init__(
        self, indexes: list[SourceIndex], request: Request, is_person: Callable[[str | None], bool] = lambda _: True
    ) -> None:
        self._is_person = is_person
        self._passing: dict[str, set[str]] = {}  # by conversation
        self.indexes = indexes
        self.request = request
        as_of = request.filter.as_of or None
        self.liveness = {
            index: Liveness([(file.path, file.note) for file in index.remarkable if file.note], as_of)
            for index in indexes
        }
        self._overridden = tuple(
            target
            for index in indexes
            if index.source.scope == "project" and not index.source.prefix
            for file in index.remarkable
            if file.note and self.liveness[index].state(file.path, file.note) == "live"
            for target in file.note.get("overrides", ())
        )

    def _is_live(self, index: SourceIndex, file: File) -> bool:
        if not file.note:
            indexes = self.indexes if file.copy_of else ()
            originals = [(other, found) for other in indexes for found in other.notes(file.copy_of)]
            return not originals or any(self._is_live(*original) for original in originals)
        overridden = index.source.scope == "shared" and file.note["id"].startswith(self._overridden)
        return not overridden and self.liveness[index].state(file.path, file.note) == "live"

    @cached_property
    def _rivals(self) -> list[list[str]]:
        """The ids of live notes that replace the same note, in groups."""
        files = ((index, file) for index in self.indexes for file in index.remarkable)
        live = (file.note for index, file in files if "supersedes" in (file.note or ()) and self._is_live(index, file))
        return list(notes.rivals((note["id"], note["supersedes"]) for note in live if note).values())

    def _rivals_of(self, note: dict[str, Any]) -> list[str]:
        groups = self._rivals if "supersedes" in note else ()
        return sorted({id for ids in groups if note["id"] in ids for id in ids} - {note.get("id")})

    def heir(self, index: SourceIndex, file: File) -> File | None:
        """Returns the live note that has replaced `file`, directly or through a chain of others."""
        for _ in range(_GENERATIONS):
            id = file.note["id"] if file.note else ""
            reviewed = (other for other in index.remarkable if not other.path.startswith("inbox/"))
            later = (other for other in reviewed if other.note and id.startswith(other.note.get("supersedes", ())))
            if not id or not (found := next(later, None)):
                return None
            if self.admits(index, file := found):
                return file
        return None

    def admits(self, index: SourceIndex, file: File) -> bool:
        return self.request.filter.admits(file) and self._is_live(index, file)

    @cached_property
    def repeats(self) -> Repeats:
        files = [(index, file) for index in self.indexes for file in index.remarkable]
        known = {(index, file.note["id"]) for index, file in files if file.note}
        ids = ((index, id) for index in self.indexes for id in (*self.liveness[index].superseded, *self._overridden))
        files += [(index, file) for index, id in ids if (index, id) not in known for file in index.notes(id)]
        dead = {file.note["id"]: file.note for index, file in files if file.note and not self._is_live(index, file)}
        as_of = self.request.filter.as_of or "9"
        live = [file.note for _, file in files if file.note and file.note["id"] not in dead]
        return Repeats(facts.past((note for note in dead.values() if note.get("created", "")[:10] <= as_of), live))

    def _shown_text(self, index: SourceIndex, file: File, passage: Passage) -> str:
        """Returns a passage without retired facts, and without the instructions that were for one reply."""
        if passage.untrusted or not file.is_conversation:
            return "" if passage.untrusted else passage.text
        retired = self.repeats.hidden(index, file, passage)
        passing = self._passing_in(file.session) if passage.role == "user" else set()
        if not retired and not passing:
            return passage.text
        sentences = text.sentences(passage.text)
        current = (sentence for sentence in sentences if digest_of(sentence) not in retired)
        kept = [sentence for sentence in current if not passing or summaries.sentence_key(sentence) not in passing]
        return passage.text if kept == sentences else " ".join(kept)

    def _passing_in(self, session: str) -> set[str]:
        if session not in self._passing:
            found = (summary for index in self.indexes for summary in index.at(summaries.path_of(session)))
            self._passing[session] = {key for summary in found for key in summary.passing}
        return self._passing[session]

    def is_whole(self, candidate: Candidate) -> bool:
        """True if nothing of a passage is hidden from a model."""
        return self._shown_text(candidate.index, candidate.file, candidate.passage) == candidate.passage.text

    def censored(self, index: SourceIndex, file: File, block: Block, terms: set[str]) -> Block:
        """Returns the block without the terms of hidden text, which must not draw in the turns around it."""
        if not file.is_conversation or self.request.untrusted:
            return block

        def visible(passage: Passage) -> Passage:
            if terms.isdisjoint(passage.terms.split()):
                return passage
            words = self._shown_text(index, file, passage)
            return passage if words == passage.text else passage._replace(terms=text.joined_terms(words))

        return list(map(visible, block))

    def choices(self, ranked: list[Candidate], question: Question) -> Iterator[Choice]:
        """Yields the ranked passages without what is hidden, and without what a note among the best says already."""
        best_notes = [Fact.of(candidate.file.note) for candidate in ranked[:20] if candidate.file.note]
        seen: set[str] = set()
        for candidate in ranked:
            shown = self._shown_text(candidate.index, candidate.file, candidate.passage)
            words = candidate.passage.text if self.request.untrusted else _without_echoes(best_notes, candidate, shown)
            if words not in seen and _still_matches(candidate, words, question):
                seen.add(words)
                yield self._choice(candidate, words, shown)

    def whole_file(self, index: SourceIndex, path: str) -> Iterator[Choice]:
        """Yields what may be shown of each passage of a file."""
        for file, block in index.blocks_of(path):
            for passage in block if self.admits(index, file) else ():
                shown = self._shown_text(index, file, passage)
                if words := passage.text if self.request.untrusted else shown:
                    yield self._choice(Candidate(index, file, passage), words, shown)

    def _choice(self, candidate: Candidate, words: str, shown_to_models: str) -> Choice:
        note, marks, loaded = candidate.file.note or {}, [], self.request.loaded
        if self.request.untrusted and shown_to_models != words:
            marks.append("untrusted" if candidate.passage.untrusted else "outdated or held")
        if note.get("type") == "preference" and not self._is_person(note.get("author")):
            marks.append(f"{note['author']}'s preference")
        marks += (f"conflicts with {id}" for id in self._rivals_of(note))
        return Choice(candidate, words, tuple(marks), bool(loaded and loaded.has(candidate.file, candidate.passage)))
