"""What the planner is shown and asked for, and what happens when it does not answer."""

import json
import re
from datetime import date

import pytest

from mdmem import ModelError
from tests.helpers import add, converse, plan, texts, write

INVOICES = "Invoices go out on the 3rd."


def fill(store, count):
    for number in range(count):
        write(
            store / f"memory/{number}.md", f"---\ncreated: 2026-06-01\n---\nShelf {number} has a jar of glaze {number}."
        )


def test_it_is_shown_the_day_where_work_stands_and_every_note_that_fits(memory, store):
    fill(store, 150)
    memory.handoff(next=["Checkout: move refunds over"], avoid=["The billing schema"])
    write(store / "working-memory.md", "Waiting for the bank.")
    converse(store, "hello")
    request = memory.consolidate_prompt()
    assert len(re.findall(r"Shelf \d+", request)) == 150
    assert all(words in request for words in (str(date.today()), "move refunds over", "billing schema", "for the bank"))


def test_in_a_large_store_each_turn_gets_its_nearest_notes_and_no_room_is_left(memory, store):
    fill(store, 1500)
    write(store / "memory/old.md", "---\ncreated: 2020-01-01\n---\nStandup is at nine.")
    converse(
        store, " ".join(f"Is the jar of glaze on shelf {number}?" for number in range(40)), "Yes.", "Standup moved."
    )
    listed = memory.consolidate_prompt().partition("\n<notes>\n")[2].partition("</notes>")[0]
    assert "Standup is at nine." in listed
    assert 11_000 < len(listed) / 4 < 12_500


@pytest.mark.semantic
@pytest.mark.slow
def test_a_note_that_shares_no_word_is_found_by_meaning(memory, store):
    memory.index()
    fill(store, 900)
    write(store / "memory/old.md", "---\ncreated: 2020-01-01\n---\nThe user commutes by car.")
    converse(store, "Sold my vehicle, cycling to the office these days.")
    assert "commutes by car" in memory.consolidate_prompt()


def test_the_schema_demands_a_text_and_has_its_fields_in_the_examples_order(memory, store, model):
    converse(store, INVOICES)
    model.say(plan())
    memory.consolidate()
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    example = json.loads(re.search(r'(?m)^\{"ops".*', model.sent())[0])
    op = schema["properties"]["ops"]["items"]
    assert {"op", "text", "quote"} <= set(op["required"])
    assert list(example) == list(schema["properties"])
    for shown in example["ops"]:
        assert list(shown) == [field for field in op["properties"] if field in shown]
        assert set(op["required"]) <= set(shown)


@pytest.mark.parametrize(
    "refuse",
    [
        lambda model: model.fail(400, "Your request was rejected by the safety system", times=2),
        lambda model: model.fail(403, "Input was flagged by moderation"),
        lambda model: model.fail(403, "Stopped at the gate"),
        lambda model: model.fail(500, "Output withheld by the content policy"),
        lambda model: model.fail(400, "maximum context length exceeded"),
        lambda model: model.say("", finish="content_filter"),
        lambda model: model.say(""),
        lambda model: model.say("<think>Never finished", finish="length"),
    ],
    ids=["refused", "flagged", "forbidden", "withheld", "too long", "filtered", "empty", "only thinking"],
)
def test_a_conversation_that_the_provider_will_not_take_blocks_no_other(memory, store, model, refuse):
    converse(store, "a riddle", session="first", time="2026-07-01T09:00:00+00:00")
    converse(store, INVOICES, session="second")
    refuse(model)
    model.say(plan(add(INVOICES)))
    with pytest.raises(ModelError, match="Conversation first is kept"):
        memory.consolidate()
    assert (texts(memory.list()), memory.status().pending) == ([INVOICES], ("first",))


def test_a_refused_key_stops_the_run(memory, store, model):
    converse(store, "a riddle", session="first")
    converse(store, INVOICES, session="second")
    model.fail(401, times=2)
    with pytest.raises(ModelError):
        memory.consolidate()
    assert len(model.requests) == 1


def test_a_draft_in_the_models_thinking_is_not_the_plan(memory, store, model):
    converse(store, INVOICES)
    model.say(f"I might answer {plan()} but there is a fact.\n</think>\n\n{plan(add(INVOICES))}")
    memory.consolidate()
    assert texts(memory.list()) == [INVOICES]
