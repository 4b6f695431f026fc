"""BM25 through rank-bm25, for whatever has no stored index."""

import math

from rank_bm25 import BM25Okapi


class _BM25(BM25Okapi):  # type: ignore[misc]
    def _calc_idf(self, frequencies: dict[str, int]) -> None:
        """Keeps every IDF positive. Okapi's own is zero or negative on small sets, where it lets a non-match win."""
        total = self.corpus_size
        self.idf = {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in frequencies.items()}


def scores_for_each(documents: list[list[str]], queries: list[list[str]]) -> list[list[float]]:
    """Returns each document's score for each query."""
    if not any(documents):
        return [[0.0] * len(documents)] * len(queries)
    model = _BM25(documents, k1=1.2, b=0.75)
    return [model.get_scores([term for term in terms if term in model.idf]).tolist() for terms in queries]


def best_first(documents: list[list[str]], terms: list[str]) -> list[int]:
    """Returns the positions of the documents that match at all, best first."""
    (found,) = scores_for_each(documents, [terms])
    return sorted((at for at, score in enumerate(found) if score > 0), key=lambda at: -found[at])
