"""Whether two texts are equal, are alike, or one repeats the other."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

RAREST = 3  # of a note's terms that another note has too
NEIGHBOURS = 20  # under each of those terms


def overlap(first: set[str], second: set[str]) -> float:
    """Jaccard's measure. From 0.5 up two notes are worth a look side by side; it never proves them the same."""
    return len(first & second) / len(first | second) if first and second else 0.0


def comparison_key(text: str) -> str:
    """What is left to compare once case, spacing and end punctuation are set aside."""
    text = text.replace("’", "'").replace("‘", "'").replace("“", '"').replace("”", '"')
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .!?,;:。、\"'")


def likely_pairs(terms: Sequence[frozenset[str]], least: float) -> Iterator[tuple[int, int]]:
    """Positions, the lower first, of those that share at least `least` of the smaller one's terms."""
    counts = Counter(term for one in terms for term in one)
    having: dict[str, list[int]] = {}
    for at, own in enumerate(terms):
        rarest = sorted((term for term in own if counts[term] > 1), key=lambda term: (counts[term], term))[:RAREST]
        for other in sorted({other for term in rarest for other in having.get(term, ())[-NEIGHBOURS:]}):
            if len(own & terms[other]) >= least * min(len(own), len(terms[other])):
                yield other, at
        for term in own:
            if counts[term] > 1:
                having.setdefault(term, []).append(at)
