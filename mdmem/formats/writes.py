"""A change to a document that a model has proposed, and the note in which it waits for review."""

import re
from typing import NamedTuple

from mdmem.errors import Refused
from mdmem.formats.notes import Note

OP = "write"


class Write(NamedTuple):
    """`text` is to be the file at `citation`, or to take the place of the passage `replace` in it."""

    citation: str
    text: str
    replace: str = ""
    version: str = ""  # of the file that it was made for; a new file has none

    def applied_to(self, content: str) -> str:
        if not self.replace:
            return self.text if self.text.endswith("\n") else f"{self.text}\n"
        if (times := content.count(self.replace)) != 1:
            how = "Give more of the passage" if times else "Read it, and copy the passage exactly"
            raise Refused(f"The passage to replace is in {self.citation} {times} times. {how}.")
        return content.replace(self.replace, self.text)


def body_of(write: Write) -> str:
    """Returns a waiting write as a note's text. Fences keep its spaces, and any header of its own, as they are."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", f"{write.replace} {write.text}"))])
    old = f"In place of:\n\n{fence}old\n{write.replace}\n{fence}\n\n" * bool(write.replace)
    return f"Write {write.citation}\n\n{old}{fence}new\n{write.text}\n{fence}"


def of(note: Note) -> Write | None:
    if not note.proposed or note.proposed.op != OP:
        return None
    parts = {name: words for _, name, words in re.findall(r"(?ms)^(`{3,})(old|new)\n(.*?)\n\1$", note.text)}
    citation, version = (str(note.extra.get(key) or "") for key in ("writes", "was"))
    return Write(citation, parts["new"], parts.get("old", ""), version.removeprefix("v")) if "new" in parts else None
