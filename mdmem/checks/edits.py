"""The checks on a person's edit of a note's file."""

from mdmem.errors import Refused
from mdmem.formats import documents, notes
from mdmem.store import catalog
from mdmem.text import secrets


def check_edit(after: str, before: str) -> None:
    document = documents.salvage(after)
    if kind := secrets.find(after):
        way_past = (
            "" if secrets.find(after, secrets.guesses(after)) else " If it is none, use `mdmem edit --not-secret`."
        )
        raise Refused(
            f"Nothing was changed: it holds a secret ({kind}). Say where the secret is kept instead.{way_past}"
        )
    if len(after.encode("utf-8", "replace")) > catalog.MAX_NOTE_FILE_BYTES:
        raise Refused("Nothing was changed: a note's file may have 1 MB at most. Documents go in context/.")
    if not document.body.strip():
        raise Refused("Nothing was changed: the note would be empty. `mdmem forget` retires a note.")
    if (problem := notes.problem(document)) and not notes.problem(documents.salvage(before)):
        raise Refused(f"Nothing was changed: {problem}.")
