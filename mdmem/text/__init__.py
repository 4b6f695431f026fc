"""Functions on strings. Nothing here reads a file or knows of a store."""

from mdmem.text.size import clip, one_line, tokens, width
from mdmem.text.words import joined_terms, sentences, terms

__all__ = ["clip", "joined_terms", "one_line", "sentences", "terms", "tokens", "width"]
