"""A search, from start to end: candidates, scores, the words that may be shown, the gate's choice, packing."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from mdmem import text
from mdmem.errors import ModelError, UsageError
from mdmem.index import embeddings, source_index, sources
from mdmem.index.source_index import SourceIndex
from mdmem.recall import candidates, frame, gate, question, ranking
from mdmem.recall.gate import Decision
from mdmem.recall.packing import Packer
from mdmem.recall.question import Question
from mdmem.recall.ranking import Ranking
from mdmem.recall.request import Recall, Request
from mdmem.recall.scoring import Statistics
from mdmem.recall.visibility import Visibility
from mdmem.store import events
from mdmem.store.workspace import Workspace

if TYPE_CHECKING:
    from mdmem.recall.meaning import Meaning


def recall(workspace: Workspace, request: Request, trim: Callable[[Recall], Recall] = lambda whole: whole) -> Recall:
    """Returns what memory has on a request. `trim` cuts it down first, so that the ledger counts what was sent."""
    if request.budget < 1:
        raise UsageError("The budget must be at least 1 token.")

    def ask(indexes: list[SourceIndex]) -> tuple[Recall, dict[str, Any]]:
        visible = Visibility(indexes, request, workspace.is_person)
        packer = Packer(workspace, visible, request)
        decision = _decide(workspace, visible, packer, question.read(request))
        answer = trim(packer.answer(decision))
        ungated = text.tokens(frame.render(packer.ungated(decision)))
        return answer, {
            "searching": max(ungated, 0 if request.gate else answer.tokens),
            "everything": sum(index.counts().characters for index in indexes) // 4,
        }

    answer, sizes = source_index.consult(workspace, sources.of(workspace, request.everywhere), ask, request.watched)
    if request.counted:
        events.count(workspace, "turn", tier=answer.tier, tokens=answer.tokens, **sizes, notes=answer.notes)
    return answer


def _decide(workspace: Workspace, visible: Visibility, packer: Packer, asked: Question) -> Decision:
    request = visible.request
    if asked.small_talk:
        return Decision(0, "the message needs no memory")
    starts = (candidates.linked(visible, name.removeprefix("./")) for name in asked.files if request.gate)
    named = packer.named_file(next(filter(None, starts), None))
    ranked = _rank(workspace, visible, asked)
    decision = gate.decide(request, asked, ranked, visible.choices(ranked.candidates, asked), named)
    if decision.reason == gate.NO_MATCH and request.earlier and question.is_brief(request.query):
        # A brief message that matches nothing may lean on the one before.
        with_earlier = question.read(request, follows_up=True)
        return _decide(workspace, visible, packer, with_earlier) if with_earlier != asked else decision
    return decision


def _rank(workspace: Workspace, visible: Visibility, asked: Question) -> Ranking:
    with ExitStack() as closing:
        meaning = None if visible.request.keyword else _meaning(workspace, visible.indexes, closing)
        statistics = Statistics(visible.indexes, asked)
        if meaning:
            meaning.ask(asked, statistics)
        shortlist = candidates.shortlist(visible, asked, statistics, meaning)
        scored = ranking.scored(shortlist, asked, statistics, meaning)
        fusion, follow = workspace.config.text("fusion") or "", partial(candidates.linked, visible)
        return ranking.rank(scored, visible.request, asked, statistics.unknown, fusion if meaning else None, follow)


def _meaning(workspace: Workspace, indexes: list[SourceIndex], closing: ExitStack) -> "Meaning | None":
    """Returns the embeddings' part in a query. Where they are installed and cannot be used, says why."""
    if not embeddings.installed():
        return None
    if not embeddings.has_model(workspace.config):
        workspace.warn("This search is keyword-only. `mdmem index` fetches the embedding model and adds meaning.")
        return None
    from mdmem.recall.meaning import Meaning  # loads numpy

    try:
        return Meaning(workspace, indexes, closing)
    except ModelError as error:
        workspace.warn(f"This search is keyword-only. {error}")
        return None
