"""What is no longer true stays out of recall, what replaced it is found, and nothing else is hidden."""

import pytest

from mdmem import Memory, Refused
from tests.helpers import add, converse, plan, recalled, says, texts

LATER = {"session": "2026-08-02-1640-aaaa", "time": "2026-08-02T16:40:00+01:00"}


def learn(memory, store, said, reply="Noted.", **summary):
    converse(store, said, reply)
    return memory.consolidate(plan=plan(add(said, type="decision"), summary=summary)).ops[0].id


def test_a_change_of_mind_shows_before_it_is_learned(memory, store):
    learn(memory, store, "The API port is 8080.")
    assert memory.recall("What is the API port?").tier == 1
    converse(store, "Change of plan, after a long talk with operations: the API port is 9090 now.", **LATER)
    assert "9090" in memory.context("What is the API port?").text


def test_a_successor_answers_to_the_old_words_and_the_old_fact_is_nowhere(memory, store):
    old = learn(memory, store, "We host on Fly because it is cheap.", next="Set up hosting on Fly")
    converse(store, "We are hosted on Fly.", "Yes, the app is hosted on Fly.", **LATER)
    middle = memory.remember("We left Fly for Render.", supersedes=old).id
    memory.remember("A VPS is our new home.", supersedes=middle)
    assert recalled(memory, "hosting") == "A VPS is our new home."
    status = memory.status()
    assert "Fly" not in memory.context().text + status.handoff + status.working_memory + memory.read("handoff.md")
    assert "shop" in status.working_memory


def test_a_short_dead_note_hides_only_what_repeats_it(memory, store):
    memory.forget(memory.remember("Use tabs").id)
    converse(store, "Use tabs, please.", "Fine.", "Chrome uses too much memory with forty tabs open.")
    assert recalled(memory, "tabs") == "user: Chrome uses too much memory with forty tabs open."


def test_a_corrected_number_does_not_come_back(memory, store):
    said = "The staging database listens on port 5433."
    id = learn(memory, store, said, "So staging is on port 5433.", done=["Set the staging database to port 5433"])
    memory.edit(id, said.replace("5433", "6000"))
    assert not says("5433", recalled(memory, "staging database port", gate=False) + "\n" + memory.context().text)


def test_superseding_with_a_known_fact_still_retires_the_old(memory):
    old = memory.remember("Standup is at 9").id
    memory.remember("Standup is at 10")
    assert memory.remember("Standup is at 10", supersedes=old).status == "added"
    assert texts(memory.list()) == ["Standup is at 10"]


def test_an_unrelated_conversation_leaves_the_next_step(memory, store):
    learn(memory, store, "We use Stripe.", blocked=["Waiting for Acme credentials"], next="Move refunds over")
    converse(store, "Move the refunds over.", "Done.", **LATER)
    memory.consolidate(plan=plan(session=LATER["session"], summary={"done": ["Moved refunds"]}))
    handoff = memory.status().handoff
    assert "Acme" in handoff and "Moved refunds" in handoff and "Move refunds over" not in handoff


def test_a_purge_reaches_the_board_and_saved_briefings(memory, project, store):
    id = memory.remember("The audit is in May. TODO: renew the walnut certificate").id
    memory.remember("We need to order pecan tape")
    assert "walnut" in str(memory.kanban().cards) and "walnut" in memory.briefing(write=True).text
    Memory.open(project).forget(id, purge=True)
    left = "".join(file.read_text() for file in store.rglob("*.md"))
    assert "walnut" not in left + "".join(change.patch for change in memory.log(patch=True)) and "pecan" in left
    with pytest.raises(Refused, match="no undo"):
        memory.undo()
