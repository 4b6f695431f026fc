"""Whether a claim that hangs on trusted words has taken something from the untrusted text beside them.

The support check forgives a paraphrase its new words. Beside untrusted text, one new word can be the payload.
"""

import re

from mdmem import text
from mdmem.checks import support
from mdmem.formats.transcripts import Turn

MOST_NEW_TERMS = 2


class Untrusted:
    """All in a conversation that is not to be believed. It is false if there is none."""

    def __init__(self, turns: list[Turn]) -> None:
        self._texts = [attachment.text for turn in turns for attachment in turn.attachments]
        self._texts += [turn.text for turn in turns if turn.tainted]
        self._terms = set(text.terms("\n".join(self._texts)))

    def __bool__(self) -> bool:
        return bool(self._texts)

    def may_have_influenced(self, claim: str, own: str) -> bool:
        """Whether `claim` goes beyond `own` with a word of the untrusted text, or with what could be its gist."""
        if not self:
            return False
        known = set(text.terms(own))
        clauses = [_words(clause) for clause in re.split(r"[,;:()\n—]|[.!?]\s|\b(?:and|but|so|then)\b", claim)]
        new = _words(claim) - known
        added = any(len(clause) > 1 and clause <= new for clause in clauses)
        return added or len(new) > MOST_NEW_TERMS or not new.isdisjoint(self._terms)


def _words(claim: str) -> set[str]:
    """Numbers have many spellings, and the support check knows them."""
    return {term for term in support.subject(claim) if not term.isdecimal()}
