"""Whether some words bear a claim out: its names, its numbers, its negation and most of its terms.

A model can hang an invented fact on a real quote. These tests are shallow on purpose: they need no
model, and a faithful paraphrase passes them.
"""

import re
from datetime import date, timedelta

from mdmem import text
from mdmem.text import compare, english, periods

LEAST_SHARE = 0.4

# How a note is worded, which says nothing of what it claims.
_WORDING = set(
    text.terms(
        """user person prefer preference like want use decided chose choose project team always never every
        keep need require set now instead rather longer anymore reason since make get go one default
        benutzer benutzerin nutzer nutzerin usuario usuaria utilisateur utilisatrice utente пользователь"""
    )
)
_NUMBERS = english.NUMBERS | {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5", "noon": "12"}
_NUMBERS |= {"forty": "40", "fifty": "50", "hundred": "100", "thousand": "1000", "dozen": "12"}
_NOT = rf"\b(?:{english.NOT}|neither|nor|none|nobody|nothing|wont|shouldnt|didnt|without)\b|{english.UNSPACED_NOT}"
# Words that turn something down without a "not".
_AGAINST = (
    r"\b(?:avoid\w*|stop\w*|quit|hates?|dislikes?|drop\w*|ditch\w*|skip\w*|ban\w*|forbid\w*|prohibit\w*|left|remov\w*"
    r"|reject\w*|omit\w*|exclud\w*|lacks?|missing|fail\w*|disabl\w*|off|forget|away from|instead of|rather than|over"
    r"|sans|sin|sem|ohne|без)\b"
)
_LIMITING = r"\b(?:only|just|instead|switch\w*|mov\w*|replac\w*|chang\w*|gone|any|now|un\w{4,}|\w+less)\b"
_RETRACTING = (
    r"\b(?:delet\w*|eras\w*|scra(?:p|tch)\w*|retir\w*|cancel\w*|wrong|outdated|obsolete|stale|gone|ended|any ?more)\b"
)
_POINTING = r"\b(?:notes?|memory|facts?|rules?|true|right|holds?|applies|actually|ok|okay|yes|said|told|last)\b"
_AFTER_A_NAME = r"\w*(?:s|ed)|will|can|must|should|and|had|did|wrote|took|left"
_WONDERING = (
    r"^(?:(?:and|but|so|ok|hm+),? )?"
    r"(?:(?:should|shall|do|did|does|is|are|was|what|which|why|how) (?!you\b|about\b).*\?$"
    r"|what if\b|suppose\b|imagine\b|hypothetically\b)"
)
_CALENDAR = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?:jan|febr)uary|august|(?:septem|octo|novem|decem)ber"
_NEAR_DAYS = r"(?i)\b(?:tomorrow|tonight|next|in \w+ (?:days?|weeks?|months?)|\w+day|until|by the)\b"


def lacks(claim: str, source: str, *, near: str = "", also: str = "", day: str = "") -> str | None:
    """What `claim` says that `source` does not, or None.

    `near` is the part of `source` that was quoted, `also` may lend names and numbers (the note that
    is being replaced), and `day` is when it was said.
    """
    everything = f"{source}\n{also}"
    known = set(text.terms(everything))
    undated = _without_worked_out_dates(claim, source, day)
    numbers = _readings(everything)
    if number := next((number for number in _numbers(undated) if number not in numbers), None):
        return f"the number {number}"
    for name in _names(claim) + _in_a_names_place(claim, source):
        if not _is_named(name, everything.casefold(), known):
            return f"the name {name}"
    claimed = set(text.terms(undated)) - _WORDING
    if len(claimed & known) < LEAST_SHARE * len(claimed) or (claimed and claimed.isdisjoint(text.terms(source))):
        return "most of its words"
    return "its negation" if _turned_around(claim, near or source, source) else None


def swapped(claim: str, near: str, also: str) -> str | None:
    """A number or name from elsewhere in the turn that stands in for the quoted sentence's own."""
    undated = re.sub(r"\d{4}-\d\d-\d\d", "", claim)
    if not set(_numbers(near)) <= _readings(undated):
        known = _readings(f"{near}\n{also}")
        return next((number for number in _numbers(undated) if number not in known), None)
    quoted, terms = f"{near}\n{also}".casefold(), set(text.terms(f"{near}\n{also}"))
    opening = re.findall(rf"^([A-Z][a-z]+) (?:{_AFTER_A_NAME})\b", near)
    if any(name not in claim and text.terms(name) for name in _names(near) + opening):
        return next((name for name in _names(claim) if not _is_named(name, quoted, terms)), None)
    return None


def only_wonders(near: str) -> bool:
    """A request may be put as a question, and is meant all the same."""
    return all(re.search(_WONDERING, sentence.lower()) for sentence in text.sentences(near) or [""])


def share(claim: str, source: str) -> float:
    """How much of what `claim` says is in `source`."""
    return compare.coverage(subject(claim), set(text.terms(source)))


def subject(words: str) -> set[str]:
    return set(text.terms(words)) - _WORDING


def _numbers(words: str) -> list[str]:
    """A version or a decimal is one number: "3.12 and 11" does not say 3.11."""
    plain = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d):00\b|(?<=\d)\.0+\b(?!\.\d)", "", words)
    return [re.sub(r"^0+(?=\d)", "", number) for number in re.findall(r"\d+(?:\.\d+)*", plain)]


def _readings(words: str) -> set[str]:
    """Every way in which a faithful note could write the numbers in `words`."""
    whole = _numbers(words) + _numbers(re.sub(r"(?<=\d)[,:](?=\d)", ".", words))
    found = {*whole, *_numbers(words.replace(".", " "))}
    found |= {number[: dot.start()] for number in whole for dot in re.finditer(r"\.", number[:40])}
    found |= {_NUMBERS[word] for word in re.findall(r"[a-z]+", words.lower()) if word in _NUMBERS}
    found |= {f"{number}000" for number in re.findall(r"(?i)(\d+)k\b", words)}
    return found | {str(int(hour) + 12) for hour in re.findall(r"(?i)\b(\d\d?)(?::\d\d)? ?pm\b", words)}


def _without_worked_out_dates(claim: str, source: str, day: str) -> str:
    """ "Yesterday" is worthless in a note, so a date that follows from the turn's own day is no invention."""
    try:
        said = date.fromisoformat(day[:10])
    except ValueError:
        return claim
    period = periods.find(source, said)
    ahead = re.search(_NEAR_DAYS, source)

    def drop(match: re.Match[str]) -> str:
        soon = ahead and said.isoformat() < match[0] <= (said + timedelta(400)).isoformat()
        return "" if soon or match[0] == day[:10] or (period and period.contains(match[0])) else match[0]

    return re.sub(r"\d{4}-\d\d-\d\d", drop, claim)


def _names(claim: str) -> list[str]:
    """Capitalised words other than a sentence's first, and addresses, paths and identifiers."""
    names = []
    for sentence in text.sentences(claim):
        for at, word in enumerate(sentence.split()):
            word = re.sub(r"['’]s$", "", word.strip("\"'`“”‘’()[],.;:!?*"))
            capital = at and word[:1].isupper() and len(word) > 1
            if capital or re.search(r"://|\w[_@]\w|[a-z]{2}\.[a-z]{2}|[a-z][A-Z]", word):
                names.append(word)
    return names


def _in_a_names_place(claim: str, source: str) -> list[str]:
    """A first word has a capital anyway, but it is a name if it stands where the source has another one."""
    first, second, *_ = [*claim.split(), "", ""]
    displaced = (name for name in _names(source) if name not in claim and f"{name} {second} " in source)
    return [first] if first.istitle() and any(displaced) else []


def swapped_opening(claim: str, source: str, also: str = "") -> str | None:
    """A sentence's first word, if it is new and takes the place of one that the claim drops.

    Its capital says nothing, so it may be another name or a mere synonym: a person has to tell.
    """
    known, kept = set(text.terms(f"{source}\n{also}")), set(text.terms(claim))
    a_name_is_gone = any(not subject(name) <= kept for name in _names(source))
    for sentence in text.sentences(claim):
        first, second, *_ = [*re.findall(r"[^\W_]+", sentence), "", ""]
        if not first.istitle() or subject(first) <= known or re.fullmatch(_AGAINST, first.lower()):
            continue
        before = re.findall(rf"(?i)(?<!\w)(?<!the )(?<!our )(?<!my )(\w+)\W{re.escape(second)}\b", source)
        displaced = re.fullmatch(_AFTER_A_NAME, second) and any(not subject(word) <= kept for word in before)
        if displaced or (a_name_is_gone and subject(sentence) - known == subject(first)):
            return str(first)
    return None


def asks_to_forget(words: str) -> bool:
    return bool(re.search(f"{_NOT}|{_AGAINST}|{_RETRACTING}", words.lower()))


def points_back(words: str) -> bool:
    """Whether `words` take something back without naming it, as "forget that" does."""
    rest = re.sub(f"{_NOT}|{_AGAINST}|{_RETRACTING}|{_POINTING}", "", words.lower())
    return asks_to_forget(words) and not subject(rest)


def _is_named(name: str, source: str, known: set[str]) -> bool:
    folded = name.casefold()
    if re.search(r"://|\w@\w", name):  # an address made of the same words leads somewhere else
        return re.sub(r"^\w+://(www\.)?", "", folded).rstrip("/") in source
    # People shorten names: "postgres" for PostgreSQL.
    shortened = (
        word
        for word in re.findall(r"\w{3,}" if re.fullmatch(_CALENDAR, folded) else r"\w{6,}", source)
        if folded.startswith(word)
    )
    return folded in source or set(text.terms(name)) <= known | _WORDING or any(shortened)


def _stances(words: str, turning: str) -> tuple[set[str], set[str]]:
    """The terms that `words` is for, and those that it is against."""
    favoured: set[str] = set()
    opposed: set[str] = set()
    for clause in re.split(
        r"[,;:!?()\n—]|\.(?:\s|$)| - |\b(?:but|and|so|because|since|as|for|when|if)\b", words.lower()
    ):
        marks = list(re.finditer(f"{_NOT}|{_AGAINST}", clause))
        if len(marks) == 1 and re.fullmatch(turning, marks[0][0]):
            favoured |= subject(clause[: marks[0].start()])
            opposed.update([term for term in text.terms(clause[marks[0].end() :]) if term not in _WORDING][:3])
        elif not marks:  # with two, as in "never push without tests", word lists cannot tell
            favoured |= subject(clause)
    return favoured, opposed - favoured


def _turned_around(claim: str, near: str, source: str) -> bool:
    either = f"{_NOT}|{_AGAINST}"
    if not re.search(f"{either}|{_LIMITING}", claim.lower()):
        opposed = _stances(near, f"{_NOT}|avoid\\w*|instead of|rather than")[1]
        return bool(opposed) and len(opposed & subject(claim)) > len(opposed) / 2
    if re.search(_NOT, claim.lower()) and not re.search(f"{either}|{_LIMITING}", source.lower()):
        return True
    claim_for, claim_against = _stances(claim, either)
    source_for, source_against = _stances(near, either)
    demanded = subject(" ".join(re.findall(r"(?:^|[,;.] )always ([^,;.]*)", near.lower()))) & source_for
    # Where the source says no more than the claim does, nothing in it can stand for the refusal.
    bare = subject(source) <= subject(claim) and not re.search(f"{either}|{_LIMITING}", source.lower())
    if claim_against and not claim_for and (claim_against <= demanded or bare):
        return True
    return bool(claim_against & source_for and claim_for & source_against and not claim_against & source_against)
