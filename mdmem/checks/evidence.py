"""Whose words an operation rests on."""

import re
from typing import NamedTuple

from mdmem import text
from mdmem.formats import transcripts
from mdmem.formats.transcripts import Attachment, Turn
from mdmem.text.compare import comparison_key


class Evidence(NamedTuple):
    """`speaker` is user, assistant, untrusted, agent (a tool's own write) or person (typed as a command)."""

    speaker: str
    words: str = ""  # all that this speaker said in the turn
    near: str = ""  # the sentences that the quote lies in
    turn: Turn | None = None
    is_order: bool = False


def find(quote: str, turns: list[Turn]) -> Evidence | None:
    """The person's own words count first, then untrusted text: an assistant that repeats it adds no trust.

    `turns` have their orders marked.
    """
    wanted = comparison_key(quote)
    if not wanted:
        return None
    # Whole words only, where the script has words: "use tabs" is not in "refuse tabs".
    edges = [
        guard if letter.isalnum() and letter < "\u0e00" else ""
        for letter, guard in ((wanted[0], r"(?<![^\W_])"), (wanted[-1], r"(?![^\W_])"))
    ]
    pattern = re.compile(edges[0] + re.escape(wanted) + edges[1])
    latest = turns[::-1]
    spoken = [
        *(("user", turn.text, turn, False) for turn in latest if turn.role == "user"),
        *(("untrusted", file.text, turn, False) for turn in latest for file in turn.attachments if not _is_order(file)),
        # With the start of its turn, since a quote may run from there into the order.
        *(
            ("untrusted", turn.text + file.text, turn, True)
            for turn in latest
            for file in turn.attachments
            if _is_order(file)
        ),
        *(("assistant", turn.text, turn, False) for turn in latest if turn.role == "assistant"),
    ]
    for speaker, words, turn, is_order in spoken:
        if pattern.search(comparison_key(words)):
            near = [
                sentence
                for sentence in text.sentences(words)
                if wanted in (key := comparison_key(sentence)) or (key and key in wanted)
            ]
            return Evidence(speaker, words, " ".join(near) or quote, turn, is_order)
    return None


def _is_order(attachment: Attachment) -> bool:
    return attachment.name == transcripts.ORDER
