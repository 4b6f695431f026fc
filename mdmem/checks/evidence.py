"""Whose words an operation rests on: the turn that has its quote, and the earlier turns that give it its sense."""

import re
from typing import NamedTuple

from mdmem import text
from mdmem.checks.support import subject
from mdmem.formats import transcripts
from mdmem.formats.transcripts import Turn
from mdmem.text import compare
from mdmem.text.compare import comparison_key

_LOOK_BACK = 4  # turns
_EXCERPT = 400  # characters of an earlier turn that a note keeps


class Evidence(NamedTuple):
    """`speaker` is user, assistant, untrusted, import, agent (a tool's own write) or person (typed as a command)."""

    speaker: str
    words: str = ""  # all that this speaker said in the turn
    near: str = ""  # the sentences that the quote lies in
    turn: Turn | None = None
    earlier: tuple[Turn, ...] = ()  # such as the proposal that "the second one" answers
    is_order: bool = False

    @property
    def exchange(self) -> str:
        return "\n".join([*(turn.text for turn in self.earlier), self.words])


def find(quote: str, claim: str, turns: list[Turn]) -> Evidence | None:
    """Returns where a quote was said. The person counts first, then untrusted text, which the assistant may repeat.

    Of several turns with the quote, as with "yes", it takes the one whose exchange has most of `claim`.
    """
    wanted, claimed = comparison_key(quote), subject(claim)
    # Whole words only, where the script has words: "use tabs" is not in "refuse tabs".
    start, end = (letter.isalnum() and letter < "\u0e00" for letter in (wanted[:1], wanted[-1:]))
    pattern = re.compile(r"(?<![^\W_])" * start + re.escape(wanted) + r"(?![^\W_])" * end if wanted else "(?!)")
    for candidates in _by_speaker(turns[::-1]):
        found = [
            said._replace(near=_sentences_with(wanted, said.words) or quote, earlier=_earlier(said, claimed, turns))
            for said in candidates
            if pattern.search(comparison_key(said.words))
        ]
        if found:
            return max(found, key=lambda said: (compare.coverage(claimed, subject(said.exchange)), -len(said.earlier)))
    return None


def _by_speaker(turns: list[Turn]) -> list[list[Evidence]]:
    attached = [(turn, file, file.name == transcripts.ORDER) for turn in turns for file in turn.attachments]
    return [
        [Evidence("user", turn.text, turn=turn) for turn in turns if turn.role == "user"],
        # An order comes with the start of its turn, since a quote may run from there into it.
        [
            Evidence("untrusted", turn.text * order + file.text, turn=turn, is_order=order)
            for turn, file, order in attached
        ],
        [Evidence("assistant", turn.text, turn=turn) for turn in turns if turn.role == "assistant"],
    ]


def _sentences_with(wanted: str, words: str) -> str:
    keyed = ((sentence, comparison_key(sentence)) for sentence in text.sentences(words))
    return "\n".join(sentence for sentence, key in keyed if wanted in key or (key and key in wanted))


def _earlier(said: Evidence, claimed: set[str], turns: list[Turn]) -> tuple[Turn, ...]:
    """Returns the turns just before that have what the claim adds to the quoted turn. The person's own count first."""
    before = [turn for turn in turns if said.turn and turn.number < said.turn.number][-_LOOK_BACK:]
    missing, chosen = claimed - subject(said.words), []
    for turn in sorted(before, key=lambda turn: (turn.role != "user", -turn.number)):
        added, is_last = missing & subject(turn.text), turn is before[-1]
        is_answered = is_last and turn.role == "assistant" and 2 * len(missing) > len(claimed)
        if len(added) > 1 or (added and turn in before[-2:]) or is_answered:
            chosen.append(turn)
            missing -= added
    return tuple(sorted(chosen, key=lambda turn: turn.number))


def excerpts(said: Evidence, claim: str) -> tuple[str, ...]:
    """Returns each earlier turn as a note keeps it: its role, then its sentences that have most of the claim."""
    claimed, lines = subject(claim), []
    for turn in said.earlier:
        sentences, room, kept = text.sentences(turn.text), _EXCERPT, set[str]()
        for sentence in sorted(sentences, key=lambda sentence: -len(claimed & subject(sentence))):
            if (room := room - len(sentence)) >= 0 or not kept:
                kept.add(sentence)
        lines.append(f"{turn.role}: {text.one_line(' '.join(filter(kept.__contains__, sentences)), _EXCERPT)}")
    return tuple(lines)
