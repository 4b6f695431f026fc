"""A search, from start to end: candidates, scores, the words that may be shown, the gate's choice, packing."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from mdmem import text
from mdmem.errors import ModelError, UsageError
from mdmem.index import embeddings, source_index, sources
from mdmem.index.source_index import SourceIndex
from mdmem.recall import bearing, candidates, commits, frame, gate, outcomes, question, ranking, reminders
from mdmem.recall.gate import Decision
from mdmem.recall.likeness import likeness_to
from mdmem.recall.packing import Packer
from mdmem.recall.question import Question
from mdmem.recall.request import Recall, Request
from mdmem.recall.scoring import Candidate, Statistics, score_block
from mdmem.recall.visibility import Visibility
from mdmem.store import events
from mdmem.store.workspace import Workspace
from mdmem.text import dates, english

if TYPE_CHECKING:
    from mdmem.recall.meaning import Meaning


def recall(workspace: Workspace, request: Request, trim: Callable[[Recall], Recall] = lambda whole: whole) -> Recall:
    """Returns what memory has on a request. `trim` cuts it down first, so that the ledger counts what was sent."""
    if request.budget < 1:
        raise UsageError("The budget must be at least 1 token.")
    places, asked = sources.of(workspace, request.everywhere), question.read(request)
    if asked.asks_when and request.loaded and re.search(english.PAST_TENSE, request.query):  # preferences have no dates
        request = request._replace(loaded=request.loaded._replace(notes=frozenset(), text=""))

    def ask(opened: list[SourceIndex]) -> tuple[Recall, dict[str, Any]]:
        indexes, history = opened[: len(places)], opened[len(places) :]
        _go_back(indexes, request.filter.as_of)
        visible = Visibility(indexes, request, workspace.is_person)
        packer = Packer(workspace, visible, request)
        decision = _decide(workspace, visible, history, packer, asked)
        answer = trim(packer.answer(decision))
        ungated = text.tokens(frame.render(packer.ungated(decision)))
        return answer, {
            "searching": max(ungated, 0 if request.gate else answer.tokens),
            "everything": sum(index.counts().characters for index in indexes) // 4,
        }

    history = sources.of_history(workspace) if request.commits else []
    answer, sizes = source_index.consult(workspace, places + history, ask, request.watched)
    if request.counted:
        events.count(workspace, "turn", tier=answer.tier, tokens=answer.tokens, **sizes, notes=answer.notes)
    return answer


def prepare(indexes: list[SourceIndex]) -> None:
    """Records in the indexes which sentences are hidden, which the next query would otherwise do."""
    repeats = Visibility(indexes, Request("", 1)).repeats
    for index in indexes:
        repeats.record(index)


def _go_back(indexes: list[SourceIndex], day: str) -> None:
    """For a day in the past, gives each note the words that it had then."""
    for index in indexes if day and day < dates.today() else ():
        from mdmem.store import history

        if (store := index.source.store) and store.exists():
            index.reword(history.reworded_since(store, day))


def _decide(
    workspace: Workspace, visible: Visibility, history: list[SourceIndex], packer: Packer, asked: Question
) -> Decision:
    request = visible.request
    if asked.small_talk:
        return Decision(0, "the message needs no memory")
    starts = (candidates.linked(visible, name.removeprefix("./")) for name in asked.files if request.gate)
    named = packer.named_file(next(filter(None, starts), None))
    statistics = Statistics(visible.indexes, asked)
    scored, semantic = _scored(workspace, visible, asked, statistics)
    notes = reminders.choose(scored, statistics, asked.is_asked)
    fusion = (workspace.config.text("fusion") or "") if semantic else None
    ranked = ranking.rank(scored, request, asked, statistics, fusion, partial(candidates.linked, visible))
    decision = gate.decide(visible, asked, ranked, notes, named)
    decision = outcomes.added_to(decision, visible, asked, ranked.candidates, scored)
    likeness: commits.Likeness = (lambda _: []) if request.keyword else partial(likeness_to, workspace, asked.words)
    decision = decision._replace(
        commits=[found for index in history for found in commits.choose(index, visible, asked, likeness)]
    )
    if decision.found_no_passage and not decision.commits and request.earlier and question.is_brief(request.query):
        # A brief message that matches nothing may lean on the one before.
        with_earlier = question.read(request, follows_up=True)
        return _decide(workspace, visible, history, packer, with_earlier) if with_earlier != asked else decision
    return decision


def _scored(
    workspace: Workspace, visible: Visibility, asked: Question, statistics: Statistics
) -> tuple[list[Candidate], bool]:
    """Returns the shortlist's passages with their raw signals, and whether meaning had to take part."""
    shortlist = candidates.by_words(visible, asked, statistics)
    blocks = [score_block(*row, asked, statistics) for row in shortlist]
    scored = [candidate for block in blocks for candidate in block]
    if visible.request.keyword or bearing.words_settle(visible, scored):
        return scored, False
    if not embeddings.can_read(workspace.config, asked.words):
        return scored, False
    with ExitStack() as closing:
        if not (meaning := _meaning(workspace, visible.indexes, closing)):
            return scored, False
        meaning.ask(asked, statistics)
        more = candidates.by_meaning(visible, statistics, meaning, shortlist)
        blocks += [score_block(*row, asked, statistics) for row in more]
        for (*_, block), passages in zip(shortlist + more, blocks, strict=True):
            meaning.score(block, passages, visible.is_whole)
    return [candidate for block in blocks for candidate in block], True


def _meaning(workspace: Workspace, indexes: list[SourceIndex], closing: ExitStack) -> "Meaning | None":
    """Returns the embeddings' part in a query. Where they are wanted and cannot be used, says why."""
    if not embeddings.are_wanted(workspace.config) or not any(index.counts().blocks for index in indexes):
        return None
    if not embeddings.has_model(workspace.config):
        message = "Recall is keyword-only until `mdmem index` fetches the small model that searches by meaning."
        embeddings.tell_once(workspace, embeddings.missing_mark(workspace.config), message)
        return None
    from mdmem.recall.meaning import Meaning  # loads numpy

    try:
        return Meaning(workspace, indexes, closing)
    except ModelError as error:
        workspace.warn(f"This search is keyword-only. {error}")
        return None
