"""`review` on a terminal."""

import re

from mdmem import Memory
from tests.helpers import texts


def test_review_takes_one_key_each(memory, project):
    from tests.terminal import ENTER, Terminal

    old = memory.remember("Standup is at 9").id
    agent = Memory.open(project, agent="claude")
    agent.remember("Standup is at 10", supersedes=old)
    for words in ("Likes walnuts", "Likes pecans", "Likes almonds"):
        agent.remember(words, "preference")
    keys = {"Standup is at 10": "a", "Likes walnuts": "e", "Likes pecans": "r", "Likes almonds": "s"}
    held = memory.review()
    with Terminal("review") as terminal:
        for note in held:
            terminal.answer("[q] quit", keys[note.text])
            if keys[note.text] == "e":
                terminal.answer("> Likes walnuts", " a lot" + ENTER)
        terminal.finish()
        assert re.search(r"Standup is at 9 +│ Standup is at 10", terminal.text)
    assert texts(memory.list()) == ["Likes walnuts a lot", "Standup is at 10"]
    assert texts(memory.review()) == ["Likes almonds"]
