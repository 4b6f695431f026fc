"""Notes that resemble a text. Resemblance flags a pair for a person; it never merges or supersedes."""

from collections import Counter

from mdmem import text
from mdmem.formats.notes import Note
from mdmem.text import compare
from mdmem.text.english import BASE_FORMS

_FEW_NOTES, _MANY_TERMS = 200, 60  # outside these, stemming every note is no slower than sifting


def similar(words: str, notes: list[Note], least: float = compare.SIMILAR) -> list[Note]:
    """Returns up to five notes that resemble `words`, most alike first."""
    terms = set(text.terms(words))
    found = [(compare.overlap(terms, set(text.terms(note.text))), note) for note in _sifted(terms, notes, least)]
    return [note for share, note in sorted(found, key=lambda pair: -pair[0]) if share >= least][:5]


def _sifted(terms: set[str], notes: list[Note], least: float) -> list[Note]:
    """Returns the notes that might share enough terms, judged without stemming: a word starts as its stem does."""
    if len(notes) <= _FEW_NOTES or len(terms) > _MANY_TERMS:
        return notes
    lowered = [note.text.lower().replace("_", "") for note in notes]
    shared: Counter[int] = Counter()
    for term in terms:
        start = term[: min(4, len(term) - 1)]
        spellings = [start, *(form for form, base in BASE_FORMS.items() if start and base.startswith(start))]
        shared.update({at for spelling in spellings for at, words in enumerate(lowered) if spelling in words})
    enough = least * len(terms)
    return [note for at, note in enumerate(notes) if shared.get(at, 0) >= enough or not note.text.isascii()]
