"""Wikilinks: finding them in text, and following those in the best passages."""

from collections.abc import Callable
from itertools import islice

from mdmem.index.records import File
from mdmem.index.source_index import Shelf
from mdmem.recall.scoring import Candidate
from mdmem.text.wikilinks import names_in

FOLLOWED = 3  # passages whose links are followed
SHARE = 0.6  # of the linking passage's score, which the start of the linked file gets at least
_MOST_LINKS = 3  # a passage with more is a list of links, and singles none out


def follow(shelves: list[Shelf], ranked: list[Candidate], admits: Callable[[Shelf, File], bool]) -> bool:
    """Lift, or add, the best passage of each file that a leading passage links to. Returns whether any was."""
    lifted = False
    for leader in ranked[:FOLLOWED]:
        names = names_in(leader.passage.text) if not leader.passage.untrusted else ()
        for name in names if len(names) <= _MOST_LINKS else ():
            nearest_first = sorted(shelves, key=lambda shelf: shelf is not leader.shelf)
            found = ((shelf, *row) for shelf in nearest_first for row in shelf.named(name) if admits(shelf, row[0]))
            for shelf, file, block in islice(found, 1):
                known = next((one for one in ranked if one.shelf is shelf and one.file.path == file.path), None)
                if not known:
                    ranked.append(known := Candidate(shelf, file, block[0]))
                if (gain := SHARE * leader.score - known.score) > 0:
                    known.signals["link"], known.score, lifted = gain, known.score + gain, True
    return lifted
