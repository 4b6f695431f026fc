import json

import pytest

from mdmem import Memory, Refused, UsageError
from tests.helpers import add, converse, make_repository, mdmem, mdmem_json, plan, recalled, texts, write


def test_it_reports_what_was_counted(memory, store, home, tmp_path):
    kiln, van = (memory.remember(words).id for words in ("The kiln reaches cone ten", "The van is blue"))
    write(store / "context/firing.md", "".join(f"Firing {number} left the kiln dirty.\n\n" for number in range(40)))
    answers = [memory.recall(query) for query in ("which cone does the kiln reach?", "firing dirty")]
    ungated = sum(Memory.open(tmp_path / "shop").recall(answer.query, gate=False).tokens for answer in answers)
    mdmem("recall", "zebra", code=1)
    Memory.open(make_repository(tmp_path / "blog")).recall("kiln")
    found = memory.ledger()
    sent = sum(answer.tokens for answer in answers)
    assert (found.total.turns, found.total.tiers[1], found.total.tokens) == (5, 1, sent + ungated)
    assert found.total.searching == 2 * ungated > found.total.tokens and found.total.everything > 5 * 300
    assert {row.name: row.turns for row in found.surfaces} == {"python": 4, "cli": 1}
    assert found.weeks[-1].turns == 5 and memory.ledger(all=True).total.turns == 6
    assert ([use.id for use in found.most_used], [use.id for use in found.never_used]) == ([kiln], [van])
    assert "cone" not in "".join(file.read_text() for file in (home / "state/ledger").iterdir())
    assert "█" in mdmem("ledger").stdout


def test_chat_and_consolidation_are_counted(memory, store, model):
    id = memory.remember("The kiln reaches cone ten").id
    model.say("Cone ten.")
    mdmem("chat", "which cone does the kiln reach?")
    session = converse(store, "We ship on Fridays.")
    model.say(plan(add("We ship on Fridays.")))
    tokens = memory.consolidate(session).tokens
    found = memory.ledger()
    assert (found.total.tiers, found.total.consolidation_tokens, found.total.unpriced) == ((1, 0, 0, 0), tokens, 1)
    assert found.total.startup_tokens and found.surfaces[0].name == "chat" and found.most_used[0].id == id


def test_marks(memory):
    id = memory.remember("Standup is at 9").id
    assert mdmem_json("ledger", "helped", id[4:10])["note"]["id"] == id
    assert memory.mark("helped", "saved me a search").note is None
    mdmem("ledger", "upkeep", "12")
    for mark in (("upkeep", "soon"), ("upkeep", "-3"), ("great", "")):
        with pytest.raises(UsageError):
            memory.mark(*mark)
    mdmem("ledger", "wrong", "mem_ffff", code=1)
    total = memory.ledger().total
    assert (total.helped, total.wrong, total.upkeep_minutes) == (2, 0, 12)


def test_a_wrong_note_is_out_of_recall_until_it_is_reviewed(memory, project):
    first = memory.remember("Standup is at 8").id
    id = memory.remember("Standup is at 9", supersedes=first).id
    with pytest.raises(Refused):
        Memory.open(project, agent="claude").mark("wrong", id)
    memory.mark("wrong", "standup")
    assert [note.id for note in memory.review()] == [id] and recalled(memory, "standup") == ""
    memory.accept(id, "Standup is at 10")
    (right,) = memory.list()
    assert (right.text, right.supersedes) == ("Standup is at 10", (id,))
    memory.mark("wrong", "it has moved again", otherwise=right.id)
    memory.reject(right.id)
    assert texts(memory.list()) == [] and memory.ledger().total.wrong == 2


def test_a_log_that_fails_never_fails_a_recall(memory, home, notices):
    memory.remember("Standup is at 9")
    blocked = write(home / "state/ledger", "not a folder")
    assert recalled(memory, "standup") and "not counted" in notices[-1]
    blocked.unlink()
    memory.recall("standup")
    (log,) = blocked.iterdir()
    write(log, log.read_text() + json.dumps({"kind": "turn", "time": 3}) + '\n[]\n{"time": "2026-')
    memory.recall("standup")
    assert memory.ledger().total.turns == 2 and "3 line(s)" in notices[-1]
