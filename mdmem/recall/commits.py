"""The lane for the project's git history: the few commits that bear on a message, and later ones on the same matter."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice

from mdmem import text
from mdmem.index.source_index import SourceIndex
from mdmem.recall import bearing, candidates, frame, question
from mdmem.recall.question import Question
from mdmem.recall.request import PastCommit, Request
from mdmem.recall.scoring import Candidate, Statistics, score_block
from mdmem.recall.visibility import Visibility

MOST = 8
AMENDS = 2.5  # the shared words, by `Statistics.rarity`, that put a later commit on the same matter
CLOSE = 0.6  # the share of the best commit's score that another needs
CLOSE_TO_A_REPORT = 0.4  # a report has many words, so its best match is less sure to be the one that matters
_LEADERS = 3
_ROUTINE = 3  # changes with one message
_MOST_AMENDMENTS = 3
_SAME_FILE, _NO_REASON = 0.4, 0.6
_SHORTLIST = 48
_LONG = 120  # terms. BM25 prefers a bare subject line, but the reason for a change is in a message's body.
_ENOUGH = 0.3  # of a look-up, by the rarity of its terms
_MEANING = 2  # what the same meaning adds, as a multiple of the best score by words
_UNRELATED = 0.2  # the similarity under which shared words are chance
_GIST = 320  # characters of a commit that are embedded

# Returns how like the message each text is; or nothing, without the embedding model.
Likeness = Callable[[list[str]], list[float]]


def choose(index: SourceIndex, visible: Visibility, asked: Question, likeness: Likeness) -> list[PastCommit]:
    """Returns commits in the order in which they are to be packed."""
    request, statistics = visible.request, Statistics([index], asked)
    ranked = _ranked(index, request, asked, statistics)
    if request.unasked and not (asked.asks_when or asked.period):
        ranked = _without_routine(ranked, asked)
    is_wanted = any(_is_wanted(commit, request, asked, statistics) for commit in ranked[:_LEADERS])
    if ranked and (asked.is_report or not asked.is_asked):
        if not bearing.is_settled(ranked[0]):
            ranked, is_wanted = _with_meaning(ranked if is_wanted else ranked[:MOST], is_wanted, likeness)
        ranked = _reasons_first(ranked)
    if not is_wanted:
        return []
    least = (CLOSE_TO_A_REPORT if asked.is_report else CLOSE) * ranked[0].score
    close = [commit for commit in ranked[:MOST] if commit.score >= least]
    shown: dict[str, list[PastCommit]] = {}
    for at, commit in enumerate(close):
        for later in _amendments(index, request, commit) if at < _LEADERS else ():
            shown[later.file.path] = _shown(visible, later, commit.score, frame.LATER)
        shown.setdefault(commit.file.path, _shown(visible, commit, commit.score))
    forms = chain.from_iterable(shown.values())
    return [commit for commit in forms if not request.loaded or commit.citation not in request.loaded.text]


def _with_meaning(ranked: list[Candidate], is_wanted: bool, likeness: Likeness) -> tuple[list[Candidate], bool]:
    """Reranks for a task, which names a symptom where a commit names a rule. Says too if any is wanted after all.

    Only the shortlist is embedded, and only now, so a history of any length needs no vectors made beforehand.
    """
    texts = [f"{' '.join(commit.file.touched[:3])}: {commit.passage.text}"[:_GIST] for commit in ranked]
    if not (similarities := likeness(texts)):
        return ranked, is_wanted
    best, related = ranked[0].score, []
    for commit, similarity in zip(ranked, similarities, strict=True):
        commit.score += _MEANING * best * similarity
        related += [commit] * (similarity >= _UNRELATED)
    is_wanted = max(similarities) >= (bearing.UNLIKE if is_wanted else bearing.ALIKE)
    return sorted(related, key=lambda commit: -commit.score), is_wanted


def _reasons_first(ranked: list[Candidate]) -> list[Candidate]:
    """Reranks for a task, which is helped by why its files are as they are more than by a bare subject line."""
    leaders = [(set(commit.file.touched), commit.score) for commit in ranked[:_LEADERS]]
    for commit in ranked:
        beside = (score for paths, score in leaders if not paths.isdisjoint(commit.file.touched))
        commit.score += _SAME_FILE * max(beside, default=0)
        commit.score *= 1 if "\n" in commit.passage.text.strip() else _NO_REASON
    return sorted(ranked, key=lambda commit: -commit.score)


def _without_routine(ranked: list[Candidate], asked: Question) -> list[Candidate]:
    """Leaves out what is committed again and again and only echoes the message, such as "Fix failing tests"."""
    changes = {(commit.passage.terms, commit.file.touched) for commit in ranked}  # a cherry-pick is the same change
    routine = {terms for terms, times in Counter(terms for terms, _ in changes).items() if times >= _ROUTINE}
    return [commit for commit in ranked if not (commit.passage.terms in routine and asked.names(commit.passage.terms))]


def _is_wanted(commit: Candidate, request: Request, asked: Question, statistics: Statistics) -> bool:
    return bearing.bears(commit, asked, statistics) or (not request.unasked and commit.coverage >= _ENOUGH)


def _ranked(index: SourceIndex, request: Request, asked: Question, statistics: Statistics) -> list[Candidate]:
    lists = index.matching(statistics.telling) if statistics.terms else []
    if (period := asked.period) and asked.is_asked:
        lists.append(index.dated(period.first.isoformat(), period.last.isoformat()))
    admitted = (islice((row for row in rows if request.filter.admits(row[0])), _SHORTLIST) for rows in lists)
    rows = {file.path: (index, file, block) for rows in admitted for file, block in rows}
    shortlist = candidates.with_common_words(list(rows.values()), statistics)
    found = [score_block(*row, asked, statistics)[0] for row in shortlist]
    for commit in found:
        words = commit.signals["file"] + 0.5 * commit.signals["kin"] + 0.1 * commit.signals["phrase"]
        shared = statistics.rarity(commit.own) / max(len(commit.passage.terms.split()) / _LONG, 1) ** 0.5
        commit.score = 0.5 * words / statistics.rarest_idf + shared + 2 * commit.signals["date"] * asked.is_asked
    return sorted(found, key=lambda commit: (round(commit.score, 9), commit.file.order), reverse=True)


def _amendments(index: SourceIndex, request: Request, first: Candidate) -> list[Candidate]:
    """Returns later commits on the same matter, newest first. They name the rule, and not the symptom."""
    about = question.about(f"{first.passage.text} {first.file.path}")
    statistics, paths = Statistics([index], about), set(first.file.touched)

    def amends(commit: Candidate) -> bool:
        terms = set(commit.passage.terms.split())
        same = terms.intersection(commit.own)
        is_mostly_about_it = len(same) >= 3 and 2 * len(same) >= len(terms)
        has_same_file = not paths or not paths.isdisjoint(commit.file.touched)
        return statistics.rarity(commit.own) >= AMENDS / (1 + is_mostly_about_it) and (
            has_same_file or is_mostly_about_it
        )

    later = (commit for commit in _ranked(index, request, about, statistics) if commit.file.order > first.file.order)
    found = list(islice(filter(amends, later), _MOST_AMENDMENTS))
    return sorted(found, key=lambda commit: commit.file.order, reverse=True)


def _shown(visible: Visibility, commit: Candidate, score: float, *marks: str) -> list[PastCommit]:
    """Returns a commit whole and, if it is long, in part too. Packing takes the first that fits."""
    file, message, budget = commit.file, commit.passage.text, visible.request.budget
    marks += (frame.RETIRED,) * visible.repeats.has_one(file, commit.passage)
    whole = PastCommit(file.path, file.date, message, file.touched, round(score, 4), f"git:{file.path[:10]}", marks)
    if 2 * text.tokens(message) <= budget:
        return [whole]
    return [whole, replace(whole, text=_excerpt(commit, budget // 3), marks=(*marks, frame.CUT))]


def _excerpt(commit: Candidate, budget: int) -> str:
    """Returns the subject of a long message, such as a squashed branch has, and the paragraphs that match best.

    Each is whole or left out, since half a sentence can say the opposite.
    """
    from mdmem.index import pieces

    subject, _, body = commit.passage.text.partition("\n")
    parts = pieces.paragraphs(body)
    shares = [sum(commit.own.get(term, 0) for term in set(text.terms(part))) for part in parts]
    kept, room, least = [subject], budget - text.tokens(subject), max(shares, default=0) / 2
    for part, share in zip(parts, shares, strict=True):
        if share >= least and text.tokens(part) < room:
            kept.append(part)
            room -= text.tokens(part) + 1
    return "\n".join(kept)
