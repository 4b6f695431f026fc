"""Whether a claim that hangs on trusted words has taken something from the untrusted text beside them.

No model is asked, since that text could talk a model round. One borrowed word can be the whole payload.
"""

import re

from mdmem.checks import support
from mdmem.formats.transcripts import Turn
from mdmem.text import compare

_LEAST_TRUSTED = 1 / 3  # of a claim's terms; with fewer it may be untrusted text in other words


class Untrusted:
    """All in a conversation that is not to be believed. It is false if there is none."""

    def __init__(self, turns: list[Turn]) -> None:
        self._texts = [file.text for turn in turns for file in turn.attachments if file.is_untrusted]
        self._texts += [turn.text for turn in turns if turn.tainted]
        trusted = "\n".join(turn.text for turn in turns if not turn.tainted) if self._texts else ""
        self._trusted = support.subject(trusted) | support.readings(trusted)
        self._only_there = support.subject("\n".join(self._texts)) - self._trusted

    def __bool__(self) -> bool:
        return bool(self._texts)

    def has_words_of(self, phrase: str, also: str = "") -> bool:
        """True if a phrase has a word that only the untrusted text has. `also` is more text that is trusted."""
        return not self._only_there.isdisjoint(_terms(phrase) - support.subject(also))

    def may_have_influenced(self, claim: str, also: str = "") -> bool:
        """True if a claim has such a word, or a whole clause or most of its words that no trusted turn has."""
        if not self:
            return False
        known = self._trusted | support.subject(also)
        clauses = map(_terms, re.split(r"[,;:()\n—]|[.!?]\s|\b(?:and|but|so|then)\b", claim))
        is_added = any(len(clause) > 1 and clause.isdisjoint(known) for clause in clauses)
        return is_added or self.has_words_of(claim, also) or compare.coverage(_terms(claim), known) < _LEAST_TRUSTED


def _terms(claim: str) -> set[str]:
    """Returns a claim's terms without its dates, which are worked out and would match any log's time stamps."""
    return support.subject(re.sub(support.DATE, "", claim))
