"""A query taken apart: its terms, the days it names and the files it names."""

import re
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from mdmem import text
from mdmem.recall.request import Request
from mdmem.text import english, periods, wikilinks
from mdmem.text.periods import Period
from mdmem.text.words import common_terms, is_small_talk

MOST_TERMS = 48
_READ = 4000  # characters of a long message
_UNITS = ("year", "month", "day", "time ")
_WHEN = ("when ", "how long", "since when", *(f"{word} {unit}" for word in ("what", "which") for unit in _UNITS))
DATE_WEIGHT = 0.3  # the words of a date may be in the text too, but are not what is asked about
_EARLIER_WEIGHT = 0.6
_AS_A_NAME = r"(?<=\w )[A-Z][A-Za-z]+\b|\b[A-Z]{2,}\b|[`\"“][A-Za-z]+[`\"”]"
_MOST_NAMES = 2
_A_REPORT = 12  # terms
_POINTING = {"that", "it", "this", "those", "these", "they", "them", "there", "he", "she", "him", "her", "its", "their"}


class Question(NamedTuple):
    weights: dict[str, float]  # of each term
    period: Period | None
    files: tuple[str, ...]
    small_talk: bool
    words: str  # as asked, after the message that it follows up
    pairs: tuple[tuple[str, str], ...]  # of terms that stand side by side
    asks_when: bool
    is_asked: bool  # a question or a look-up, and not a task or a remark
    unfinished: str = ""  # the one of `weights` that is still being typed
    is_report: bool = False  # it describes work to be done, even if it asks something on the way
    asks_of_its_days: bool = False  # in a report, the days named may only say when it happened

    @property
    def subject(self) -> set[str]:
        """The question's terms, without those of its date."""
        return {term for term, weight in self.weights.items() if weight > DATE_WEIGHT}

    @property
    def borrowed(self) -> set[str]:
        """The terms that a follow-up takes from the message before."""
        return {term for term, weight in self.weights.items() if weight == _EARLIER_WEIGHT}

    def names(self, terms: str) -> bool:
        """True if the question has all of these terms, which are given joined."""
        return bool(terms) and all(map(self.weights.__contains__, terms.split()))


def read(request: Request, follows_up: bool = False) -> Question:
    query = request.query
    if len(query) > _READ:
        query = f"{query[: _READ // 2]} {query[-_READ // 2 :]}"
    today = date.fromisoformat(request.filter.as_of) if request.filter.as_of else date.today()
    period = periods.find(query, today)
    terms = text.terms(query)
    weights = dict.fromkeys(terms, 1.0)
    for term in text.terms(period.words) if period else ():
        weights[term] = DATE_WEIGHT
    weights |= dict.fromkeys(_common_names(query, is_all=not terms and not request.unasked), 1.0)
    unfinished = _unfinished(query) if request.typing else ""
    weights |= {unfinished: 1.0} if unfinished else {}
    follows_up = bool(request.earlier) and (follows_up or _is_follow_up(query, len(weights)))
    small_talk = request.unasked and not re.search(english.QUESTION, query.lower()) and _has_no_subject(query)
    if follows_up:
        weights = dict.fromkeys(text.terms(request.earlier[:_READ]), _EARLIER_WEIGHT) | weights
    files = (*wikilinks.targets(query), *(re.findall(r"([\w./-]+)\.md\b", query) if ".md" in query else ()))
    words = f"{request.earlier[:300]} {query}" if follows_up else query
    pairs = tuple(dict.fromkeys(pairwise(terms)))[:MOST_TERMS]
    asks_when = query.lower().lstrip().removeprefix("and ").startswith(_WHEN)
    is_asked = not request.unasked or bool(re.search(english.ASKING, query.lower()))
    is_report = request.unasked and len(weights) > _A_REPORT
    of_days = bool(period) and is_asked and (not is_report or _asks_of_days(query, today))
    is_report = is_report and not of_days
    return Question(
        weights, period, files, small_talk, words, pairs, asks_when, is_asked, unfinished, is_report, of_days
    )


def _has_no_subject(message: str) -> bool:
    """True for small talk, and for a pick from a list such as "do 1 and 2"."""
    return is_small_talk(re.sub(r"\b\d\d?\b", "", message))


def _asks_of_days(query: str, today: date) -> bool:
    """True if one sentence both asks and names days."""
    asking = (sentence for sentence in text.sentences(query) if re.search(english.ASKING, sentence.lower()))
    return any(periods.find(sentence, today) for sentence in asking)


def _unfinished(query: str) -> str:
    """Returns the last word as a term starts. A common word has no term, and may yet become one that does."""
    last = re.search(r"[^\W_]+\Z", query[-100:])
    return next(iter(text.terms(last[0])[-1:]), last[0].lower()) if last else ""


def _common_names(query: str, is_all: bool) -> list[str]:
    """Returns the commonest words where they are all that is looked up, or are written as names: Will, IT, `at`."""
    if is_all:
        return common_terms(query)
    found = common_terms(" ".join(re.findall(_AS_A_NAME, query)))
    return found if len(found) <= _MOST_NAMES else []  # more is shouting, or a title


def about(words: str) -> Question:
    """Returns a question that is only these words, for finding what else was said of them."""
    return Question(dict.fromkeys(text.terms(words[:_READ]), 1.0), None, (), False, words, (), False, False)


def is_brief(message: str) -> bool:
    """True if a message is so short that, in any language, it may well lean on the one before."""
    return len(message.split()) <= 3 and text.tokens(message) < 8


def subject_of(earlier: list[str]) -> str:
    """Returns the latest of a conversation's messages that stands by itself, or else the last one."""
    longer = (message for message in reversed(earlier) if not is_brief(message))
    alone = (message for message in longer if not _is_follow_up(message, len(set(text.terms(message[:_READ])))))
    return next(alone, earlier[-1] if earlier else "")


def _is_follow_up(query: str, terms: int) -> bool:
    """True if a message has too few terms of its own to search with, as in "And why was that?"."""
    words = re.findall(r"\w+", query.lower())
    leans = words[:1] in (["and"], ["but"], ["so"]) or words[1:2] == ["about"] or not _POINTING.isdisjoint(words)
    return terms == 0 or (terms <= 3 and leans)
