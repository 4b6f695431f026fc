"""`Memory.preview`: one reading, then the person's decisions on that same plan."""

import pytest

from mdmem import Refused, UsageError
from tests.helpers import SESSION, add, assert_sound, converse, git, plan, texts

FACTS = ["Invoices go out on the 3rd.", "Standup is at 9.", "The kiln is fired on Mondays."]


@pytest.fixture
def model_after_chat(store, model):
    converse(store, (" ".join(FACTS), "The sandbox resets on Sundays."), "Noted.")
    return model


def test_nothing_is_written_until_the_decisions_land_with_no_further_request(memory, store, model_after_chat):
    model_after_chat.say(plan(*map(add, FACTS), add("The sandbox resets on Sundays."), add("Sam is a dentist.")))
    head = git(store, "rev-parse", "HEAD")
    preview = memory.preview(SESSION)
    assert [fact.status for fact in preview.facts] == ["applied"] * 3 + ["held", "rejected"]
    assert git(store, "rev-parse", "HEAD") == head
    memory.remember("No lock is held.")
    preview.commit({0: FACTS[0], 1: "Standup is at 9:30.", 2: None})
    assert texts(memory.list()) == [FACTS[0], "No lock is held.", "Standup is at 9:30."]
    assert texts(memory.review()) == ["The sandbox resets on Sundays."]
    assert len(model_after_chat.requests) == 2 and not memory.status().pending
    assert memory.ledger().total.consolidation_tokens > 0
    assert_sound(store)


def test_a_long_conversation_is_read_in_pieces_and_lands_as_one_change(memory, store, model):
    converse(store, FACTS[0], "Noted. " * 3300, FACTS[1] + " Filler words." * 100, "Noted.")
    model.say(plan(add(FACTS[0]), summary={"done": ["Set the invoice day"]}))
    model.say(plan(add(FACTS[1]), summary={"done": ["Set the standup"]}))
    preview = memory.preview(SESSION)
    assert (len(preview.summary.done), len(model.requests)) == (2, 4)
    preview.commit({})
    assert texts(memory.list()) == FACTS[:2]
    memory.undo()
    assert memory.list() == []


def test_a_conversation_consolidated_meanwhile_is_not_learned_twice(memory, model_after_chat):
    model_after_chat.say(plan(add(FACTS[0])))
    preview = memory.preview(SESSION)
    memory.consolidate(plan=plan(add(FACTS[1])))
    with pytest.raises(Refused, match="out of date"):
        preview.commit({})
    assert texts(memory.list()) == [FACTS[1]]
    assert memory.preview(SESSION).turns == 0


def test_turns_spoken_after_the_preview_stay_pending(memory, store, model_after_chat):
    model_after_chat.say(plan(add(FACTS[0])))
    preview = memory.preview(SESSION)
    converse(store, " ".join(FACTS), "Noted.", "One more thing.")
    preview.commit({})
    assert memory.status().pending == (SESSION,)


def test_a_dropped_fact_does_not_come_in_through_its_duplicate(memory, model_after_chat):
    model_after_chat.say(plan(add(FACTS[0]), add(FACTS[0])))
    preview = memory.preview(SESSION)
    with pytest.raises(UsageError):
        preview.commit({1: FACTS[0]})
    preview.commit({0: None})
    assert memory.list() == []


def test_an_edit_that_fails_the_checks_changes_nothing_and_can_be_corrected(memory, model_after_chat):
    model_after_chat.say(plan(add(FACTS[0])))
    preview = memory.preview(SESSION)
    with pytest.raises(Refused, match="secret"):
        preview.commit({0: "The key is ghp_" + "a1B2" * 9})
    preview.commit({0: FACTS[0]})
    assert texts(memory.list()) == FACTS[:1]
