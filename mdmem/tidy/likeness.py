"""Whether two notes say the same, or cannot both be true. This only ever flags a pair.

Most pairs that look alike are separate facts, such as one for each server. So each rule asks where two notes
differ, not how much, and stays silent when in doubt.
"""

import re
from typing import NamedTuple

from mdmem import text
from mdmem.text.compare import comparison_key
from mdmem.tidy import claims, vocabulary
from mdmem.tidy.claims import Claim, Word

SHARED_TERMS = 0.25  # of the shorter note's, below which a pair is not looked at

_FEWEST_SHARED = 3  # words, for notes that are not wholly alike
_CONTAINED = 0.6  # the share of the longer note that a shorter one must cover
_REWORDED = 0.7  # the share of their words that two must have in common, where each has some of its own


class Likeness(NamedTuple):
    kind: str  # duplicate or contradiction
    why: str


def compare(older: str, newer: str) -> Likeness | None:
    if comparison_key(older) == comparison_key(newer):
        return Likeness("duplicate", "they have the same words")
    if max(len(older), len(newer)) > claims.LONGEST:
        return None
    old, new = claims.of(older), claims.of(newer)
    if why := _given_up(older, newer):
        return Likeness("contradiction", why)
    if not old.keys & new.keys and not (old.refused and new.refused):
        return None
    if why := _reversed(old, new) or _denied(old, new) or _other_value(old, new) or _new_value(old, new):
        return Likeness("contradiction", why)
    why = _same(old, new)
    return Likeness("duplicate", why) if why else None


def gist(note: str) -> str:
    """Returns a key that is equal for notes that differ only in filler."""
    if len(note) > claims.LONGEST:
        return comparison_key(note)
    claim = claims.of(note)
    return " ".join(["not"] * claim.denied + _keys(claim) + [f"-{key}" for key in sorted(claim.refused)])


def _keys(claim: Claim) -> list[str]:
    return [word.key for word in claim.words if word.key]


def _given_up(older: str, newer: str) -> str | None:
    """Returns a reason if the newer note gives up what the older is about: "We left Fly" ends what was said of Fly."""
    ended = claims.given_up(newer)
    if not ended:
        return None
    old, new, gone = claims.of(older), claims.of(newer), claims.keys_of(ended.gone)
    if not gone <= old.keys or not ended.where <= old.keys or old.denied or claims.given_up(older):
        return None
    successors = claims.keys_of([word for word in new.words if word.kind == "name"]) - gone - ended.where
    a_file = any("/" in word.written for word in ended.gone)  # the code's own history tells of those
    if a_file or successors & old.keys or _is_past(old):
        return None
    is_plain = len(old.keys & new.keys) > 1 or any(word.kind == "name" for word in ended.gone)
    return f"the newer one gives up {' '.join(word.written for word in ended.gone)}" if is_plain else None


def _reversed(old: Claim, new: Claim) -> str | None:
    chosen = old.refused & new.keys and new.refused & old.keys and old.keys - new.refused == new.keys - old.refused
    if old.denied == new.denied and (chosen or (old.keys == new.keys and _crossed(old, new, vocabulary.ORDERING))):
        return "they put the same things the other way round"
    return None


def _crossed(old: Claim, new: Claim, pivots: frozenset[str]) -> bool:
    """Whether two things change sides around the same word, as in "A before B" and "B before A"."""
    for pivot in pivots:
        (old_left, old_right), (new_left, new_right) = _sides(old, pivot), _sides(new, pivot)
        if old_left & new_right and old_right & new_left:
            return True
    return False


def _sides(claim: Claim, pivot: str) -> tuple[frozenset[str], frozenset[str]]:
    at = next((at for at, word in enumerate(claim.words) if word.lower == pivot), 0)
    left, right = claims.keys_of(claim.words[:at]), claims.keys_of(claim.words[at + 1 :])
    return (left - right, right - left) if left else (left, left)


def _denied(old: Claim, new: Claim) -> str | None:
    # "Never push without tests" agrees with "push with tests", and its "without" keeps the two apart.
    return "one denies what the other says" if old.keys == new.keys and old.denied != new.denied else None


def _other_value(old: Claim, new: Claim) -> str | None:
    """Returns a reason if both make the same statement about the same subject, with another value in one place."""
    ours, theirs = old.having(old.keys - new.keys), new.having(new.keys - old.keys)
    if not ours or not theirs or old.denied or new.denied or _is_past(old) or _is_past(new):
        return None
    kinds = _kind_of(old, ours), _kind_of(new, theirs)
    if kinds[0] is None or kinds[1] is None:
        return None
    sides = (old, ours), (new, theirs)
    are_tools = "number" not in kinds and all(_is_tool(*side) for side in sides)
    if all(_has_sole_role(*side) for side in sides) or are_tools:
        return _differing(old, ours, new, theirs)
    if not kinds[0] or kinds[0] != kinds[1] or not all(_is_value(*side) for side in sides):
        return None
    return None if kinds[0] == "name" and _adds(old) else _differing(old, ours, new, theirs)


def _new_value(old: Claim, new: Claim) -> str | None:
    """Returns a reason if the newer note tells of a change to the older one's value, however it is worded."""
    if not new.changed or old.denied or new.denied or _is_past(old):
        return None
    ours, theirs = old.having(old.keys - new.keys), new.having(new.keys - old.keys)
    if _names_a_case(old, ours) or _names_a_case(new, theirs):
        return None
    topic = [word.key for word in old.words if word.key and (not word.kind or word.key in new.keys)]
    if not topic or topic[0] not in new.keys or len(new.keys.intersection(topic)) < _CONTAINED * len(set(topic)):
        return None
    for at in (at for at in ours if old.words[at].kind and _is_value(old, [at])):
        kind = old.words[at].kind
        other = next((place for place in theirs if new.words[place].kind == kind and _is_value(new, [place])), None)
        if other is not None and _keys(new)[0] in old.keys and not (kind == "name" and _adds(old)):
            return _differing(old, [at], new, [other])
    return None


def _differing(old: Claim, ours: list[int], new: Claim, theirs: list[int]) -> str:
    return f"one says {old.written(ours).strip()} and the other {new.written(theirs).strip()}"


def _kind_of(claim: Claim, places: list[int]) -> str | None:
    """Returns the kind of the one value that these words make up: "" for a plain word, None if not one value."""
    words = [claim.words[at] for at in places]
    kinds = {word.kind for word in words if word.key not in vocabulary.UNITS}
    if len(words) == 1:
        return words[0].kind
    if kinds == {"number", "month"}:
        kinds = {"month"}
    is_one = len(kinds) == 1 and "" not in kinds and places[-1] - places[0] <= min(len(places), 3)
    return kinds.pop() if is_one else None


def _is_value(claim: Claim, places: list[int]) -> bool:
    """True if these words are said of the subject, and are not a part of it as in "locker 2 is free"."""
    first, last = places[0], places[-1]
    before = [word for word in claim.words[:first] if word.lower not in ("the", "a", "an", "our", "my")]
    if not before:
        return False
    stated = any(word.lower in vocabulary.BE or word.written == "~" for word in before)
    if not stated and any(word.lower in vocabulary.BE for word in claim.words[last + 1 :]):
        return False
    following = claim.words[last + 1] if last + 1 < len(claim.words) else Word("", "", "")
    if claim.words[last].kind.startswith("choice") and following.key and not following.kind:
        return claim.words[last].key in vocabulary.ORDERING  # "the public bucket" is another bucket
    ends = not claims.keys_of(claim.words[last + 1 :])
    linked = not before[-1].key or before[-1].key in vocabulary.TELLING or before[-1].lower.endswith("s")
    return stated or (ends and len(before) > 1) or (linked and not _is_condition(claim, first, last))


def _is_condition(claim: Claim, first: int, last: int) -> bool:
    """True if these words open the claim as its condition, as in "on Linux, run make"."""
    return first == 1 and claim.lower(0) in vocabulary.CONDITIONS and last + 1 < len(claim.words)


def _has_sole_role(claim: Claim, places: list[int]) -> bool:
    """True if these words name who has a role that leaves room for nobody else, as in "Dana is the lead"."""
    after = places[-1] + 1
    if places[0] or after >= len(claim.words) or not claim.words[0].written.istitle():
        return False
    rest = [word for word in claim.words[after:] if word.written != "~"]
    opening = [word.lower for word in rest[:2]]
    return opening in (["is", "the"], ["is", "our"], ["is", "my"]) or any(w.key in vocabulary.LEADING for w in rest[:1])


def _is_tool(claim: Claim, places: list[int]) -> bool:
    """True if these words stand where a tool does, since many have no capital: "use ruff for", "format with ruff"."""
    before, after = claim.lower(places[0] - 1), claim.lower(places[-1] + 1)
    if before in ("use", "uses", "prefer", "prefers"):
        return after in ("for", "as", "to")
    return before in ("with", "using") and not after and len(claim.keys) > 2 and not _adds(claim)


def _names_a_case(claim: Claim, places: list[int]) -> bool:
    """Whether these words say which one is meant: "in staging", "for Acme", "locker 2"."""
    for at in places:
        word, before = claim.words[at], claim.lower(at - 1 - (claim.lower(at - 1) == "the"))
        if (before in vocabulary.CONDITIONS and not word.kind) or (before == "for" and word.kind == "name"):
            return True
        if word.kind and not _is_value(claim, [at]):
            return True
    return False


def _adds(claim: Claim) -> bool:
    return any(text.joined_terms(word.written) in vocabulary.ADDING for word in claim.words if word.kind != "name")


def _is_past(claim: Claim) -> bool:
    if claim.changed or any(word.lower in ("is", "are", "be") for word in claim.words):
        return False
    verbs = (word.lower for word in claim.words[:4])
    first_is_verb = not any(word.lower.endswith("s") for word in claim.words[1:2])  # not "failed tasks retry"
    return any(
        verb in vocabulary.PAST or (re.fullmatch(r"[a-z]{2,}[^e]ed", verb) and (at or first_is_verb))
        for at, verb in enumerate(verbs)
    )


def _same(old: Claim, new: Claim) -> str | None:
    shared, every = old.keys & new.keys, old.keys | new.keys
    if old.denied != new.denied or old.refused & new.keys - old.keys or new.refused & old.keys - new.keys:
        return None
    if _roles_differ(old, new) or (every - shared) & vocabulary.TELLING - vocabulary.ORDERING:
        return None
    if shared == every:
        return "they say the same in other words"
    ours, theirs = old.having(old.keys - shared), new.having(new.keys - shared)
    own = [*(old.words[at] for at in ours), *(new.words[at] for at in theirs)]
    if len(shared) < _FEWEST_SHARED or any(word.kind for word in own):
        return None
    if not ours or not theirs:
        longer, extra = (old, ours) if ours else (new, theirs)
        narrower = _keys(longer)[0] not in shared or _names_a_case(longer, extra)
        return "one says all that the other does" if len(shared) >= _CONTAINED * len(every) and not narrower else None
    same_number = any(old.words[at].kind == "number" and _is_value(old, [at]) for at in old.having(shared))
    enough = len(shared) >= (_CONTAINED if same_number else _REWORDED) * len(every)
    return "they say nearly the same" if enough and not _neighbours(old, ours) & _neighbours(new, theirs) else None


def _roles_differ(old: Claim, new: Claim) -> bool:
    """True if the same words trade places, as in "from A to B", "Ann reports to Bo", "web on 80 and API on 90"."""
    shared = old.keys & new.keys
    numbers = [[word.key for word in side.words if word.kind == "number" and word.key in shared] for side in (old, new)]
    if numbers[0] != numbers[1] or _crossed(old, new, frozenset(["to", "into", "from"])):
        return True
    if len(old.words) != len(new.words) or old.keys != new.keys:
        return False
    moved = [(word, other) for word, other in zip(old.words, new.words, strict=True) if word.key != other.key]
    between = old.words[old.words.index(moved[0][0]) + 1 : old.words.index(moved[-1][0])] if len(moved) == 2 else ()
    return bool(claims.keys_of(between))


def _neighbours(claim: Claim, own: list[int]) -> set[tuple[int, str]]:
    """Returns the words on each side of those only this note has. The same neighbours mean two facts of one pattern."""
    keyed = [at for at, word in enumerate(claim.words) if word.key]
    keys = ["", *(claim.words[at].key for at in keyed), ""]
    return {(side, keys[number + side]) for number, at in enumerate(keyed, 1) if at in own for side in (-1, 1)}
