"""The check on an operation that no model has judged: are its words, numbers and negation those of the exchange?

It knows English best, and cannot tell what was meant. So what fails it is held, and never rejected.
"""

import re

from mdmem import text
from mdmem.text import compare, english

DATE = r"\d{4}-\d\d-\d\d"
LEAST_SHARE = 0.4
_FRAMING = frozenset(text.terms(english.FRAMING))
_NOT = rf"\b(?:{english.NOT}|neither|nor|none|nobody|nothing|without)\b|{english.UNSPACED_NOT}"
_TURNS_DOWN = rf"{_NOT}|\b(?:{english.AGAINST})\b"
_NARROWS = rf"{_TURNS_DOWN}|\b(?:{english.LIMITING})\b"


def subject(words: str) -> set[str]:
    """Returns the terms that say what a text is about, without those that only frame it as a note."""
    return set(text.terms(words)) - _FRAMING


def lacks(claim: str, exchange: str, near: str = "", also: str = "") -> str | None:
    """Returns what `claim` says that `exchange` does not, or None.

    `near` is the sentence that was quoted. `also` may lend names and numbers, as the note that is replaced does.
    """
    claim, near, source = re.sub(DATE, "", claim), near or exchange, f"{exchange}\n{also}"
    # A claim that drops a number of the quoted sentence may not take another from elsewhere in the turn.
    numbers = readings(source if set(_numbers(near)) <= readings(claim) else f"{near}\n{also}")
    if number := next((number for number in _numbers(claim) if number not in numbers), None):
        return f"the number {number}"
    drops_a_name = any(not subject(name) <= subject(claim) for name in _names(near, first_word=True))
    drops_an_inner_name = any(not subject(name) <= subject(claim) for name in _names(near))
    for name in _names(claim, first_word=drops_an_inner_name) + _in_anothers_place(claim, near):
        if not _is_named(name, f"{near}\n{also}" if drops_a_name else source):
            return f"the name {name}"
    if subject(claim) and compare.coverage(subject(claim), subject(source)) < LEAST_SHARE:
        return "most of its words"
    return "its negation" if _is_turned_around(claim, near, exchange) else None


def turns_down(words: str) -> bool:
    return bool(re.search(_TURNS_DOWN, words.lower()))


def narrows(words: str) -> bool:
    """True if the words turn something down, limit it or tell of a change."""
    return bool(re.search(_NARROWS, words.lower()))


def _numbers(words: str) -> list[str]:
    """Returns the numbers in a text. A version or a decimal is one number: "3.12 and 11" does not say 3.11."""
    plain = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d):00\b|(?<=\d)\.0+\b(?!\.\d)", "", words)
    return [re.sub(r"^0+(?=\d)", "", number) for number in re.findall(r"\d+(?:\.\d+)*", plain)]


def readings(words: str) -> set[str]:
    """Returns every way in which a faithful note could write the numbers in `words`."""
    whole = _numbers(words) + _numbers(re.sub(r"(?<=\d)[,:](?=\d)", ".", words))
    found = {*whole, *_numbers(words.replace(".", " "))}
    found |= {number[: dot.start()] for number in whole for dot in re.finditer(r"\.", number[:40])}
    found |= {english.AMOUNTS[word] for word in re.findall(r"[a-z]+", words.lower()) if word in english.AMOUNTS}
    found |= {f"{number}000" for number in re.findall(r"(?i)(\d+)k\b", words)}
    return found | {str(int(hour) + 12) for hour in re.findall(r"(?i)\b(\d\d?)(?::\d\d)? ?pm\b", words)}


def _names(words: str, first_word: bool = False) -> list[str]:
    """Returns capitalised words, addresses and identifiers. A sentence's first word has a capital anyway."""
    names = []
    for sentence in text.sentences(words):
        for at, word in enumerate(sentence.split()):
            word = re.sub(r"['’]s$", "", word.strip("\"'`“”‘’()[],.;:!?*"))
            capital = (at or first_word) and word[:1].isupper() and len(word) > 1
            if capital or re.search(r"://|\w[_@]\w|[a-z]{2}\.[a-z]{2}|[a-z][A-Z]", word):
                names.append(word)
    return names


def _in_anothers_place(claim: str, near: str) -> list[str]:
    """Returns each sentence's first word that has the verb of a word which the claim drops, as a swapped name would."""
    found = []
    for name, verb in re.findall(r"(?:^|[.!?] )([A-Z]\w+) (\w+(?:s|ed))\b", claim):
        before = re.findall(rf"(?i)(?<!\w)(?<!the )(?<!our )(?<!my )(\w+) {verb}\b", near)
        found += [name] * (not subject(" ".join(before)) <= subject(claim) and not turns_down(name))
    return found


def _is_named(name: str, source: str) -> bool:
    folded, source = name.casefold(), source.casefold()
    if re.search(r"://|\w@\w", name):  # an address made of the same words leads somewhere else
        return re.sub(r"^\w+://(www\.)?", "", folded).rstrip("/") in source
    shortened = tuple(re.findall(r"\w{3,}" if "day" in folded else r"\w{6,}", source))  # tues, or postgres
    return folded in source or subject(name) <= subject(source) or folded.startswith(shortened)


def _stances(words: str, turning: str) -> tuple[set[str], set[str]]:
    """Returns the terms that `words` is for, and those that it turns down with a word that matches `turning`."""
    favoured, opposed = set[str](), set[str]()
    for clause in re.split(
        r"[,;:!?()\n—]|\.(?:\s|$)| - |\b(?:but|and|so|because|since|as|for|when|if)\b", words.lower()
    ):
        marks = list(re.finditer(_TURNS_DOWN, clause))
        if len(marks) == 1 and re.fullmatch(turning, marks[0][0]):
            favoured |= subject(clause[: marks[0].start()])
            opposed.update([term for term in text.terms(clause[marks[0].end() :]) if term not in _FRAMING][:3])
        elif not marks:  # with two, as in "never push without tests", words cannot tell
            favoured |= subject(clause)
    return favoured, opposed - favoured


def _is_turned_around(claim: str, near: str, source: str) -> bool:
    if not narrows(claim):
        opposed = _stances(near, rf"{_NOT}|avoid\w*|instead of|rather than")[1]
        return compare.coverage(opposed, subject(claim)) > 0.5
    (claim_for, claim_against), (said_for, said_against) = _stances(claim, _TURNS_DOWN), _stances(near, _TURNS_DOWN)
    if not narrows(source):
        return bool(re.search(_NOT, claim.lower()) or (claim_against and subject(source) <= subject(claim)))
    demanded = subject(" ".join(re.findall(r"(?:^|[,;.] )always ([^,;.]*)", near.lower())))
    is_crossed = claim_against & said_for and claim_for & said_against and not claim_against & said_against
    return bool(is_crossed or (claim_against and not claim_for and claim_against <= demanded & said_for))
