"""Whether two texts are equal, are alike, or one repeats the other."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence, Set

# Thresholds of `overlap`. None of them proves two texts the same.
SIMILAR = 0.5  # two notes are worth a look side by side
NEARLY_SAME = 0.6  # they are a matter for `tidy`, and no discovery
RAREST = 3  # of a note's terms that another note has too
NEIGHBOURS = 20  # under each of those terms


def overlap(first: Set[str], second: Set[str]) -> float:
    """Returns Jaccard's measure: the share of all their terms that two sets have in common."""
    return len(first & second) / len(first | second) if first and second else 0.0


def coverage(claim: Set[str], terms: Set[str]) -> float:
    """Returns the share of a claim's terms that are among `terms`."""
    return len(claim & terms) / len(claim) if claim else 0.0


def comparison_key(text: str) -> str:
    """Returns `text` without differences of case, spacing or end punctuation. Stored ids hash it: never change it."""
    text = text.replace("’", "'").replace("‘", "'").replace("“", '"').replace("”", '"')
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .!?,;:。、\"'")


def likely_pairs(terms: Sequence[frozenset[str]], least: float) -> Iterator[tuple[int, int]]:
    """Yields pairs of positions, the lower first, of sets that share at least `least` of the smaller one's terms."""
    counts = Counter(term for own in terms for term in own)
    having: dict[str, list[int]] = {}
    for at, own in enumerate(terms):
        rarest = sorted((term for term in own if counts[term] > 1), key=lambda term: (counts[term], term))[:RAREST]
        for other in sorted({other for term in rarest for other in having.get(term, ())[-NEIGHBOURS:]}):
            if len(own & terms[other]) >= least * min(len(own), len(terms[other])):
                yield other, at
        for term in own:
            if counts[term] > 1:
                having.setdefault(term, []).append(at)


def words_key(words: str) -> str:
    """Returns `words` without case and punctuation. Notes that are equal in this form cannot be purged apart."""
    found = re.findall(r"[^\W_]+", words.casefold())
    return " ".join(found) if len(found) > 1 else comparison_key(words)
