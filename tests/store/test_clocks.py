"""What is newer follows from what happened after what, whatever a clock said."""

import json
import time
from pathlib import Path

import pytest

from mdmem.store import history, repo
from mdmem.text import dates
from tests.helpers import mdmem, plan, says, texts

YEAR = 365 * 86400


@pytest.fixture
def clock(monkeypatch):
    """Moves the clock that stamps commits, notes and handoffs."""

    def moved(seconds):
        moment = time.time() + seconds
        wrong = type(
            "Time", (), {"time": lambda: moment, "time_ns": lambda: int(moment * 1e9), "localtime": time.localtime}
        )
        monkeypatch.setattr(history, "time", wrong)
        monkeypatch.setattr(repo, "time", wrong)
        monkeypatch.setattr(dates, "now", lambda: dates.stamp(dates.datetime.fromtimestamp(moment)))

    return moved


@pytest.mark.parametrize("skew", [YEAR, -YEAR])
def test_the_last_handoff_stands(memory, home, clock, skew):
    for seconds, step in ((0, "First"), (skew, "Second"), (0, "Third")):
        clock(seconds)
        assert step in memory.handoff(next=[step]).text
    assert "Third" in (home / "shared/working-memory.md").read_text()


@pytest.mark.parametrize(("first", "second"), [(YEAR, 0), (0, -YEAR)])
def test_undo_takes_back_the_last_change_of_either_store(memory, clock, first, second):
    clock(first)
    memory.remember("Likes tea.", scope="shared")
    clock(second)
    memory.remember("The port is 80.")
    memory.undo()
    assert texts(memory.list()) == ["Likes tea."]


def test_a_note_from_a_fast_clock_can_be_replaced(memory, clock):
    clock(YEAR)
    old = memory.remember("The port is 80.")
    clock(0)
    assert memory.remember("The port is 90.", supersedes=old.id).status == "added"


def test_flying_west_over_the_date_line_loses_no_line(memory, home, monkeypatch):
    for zone, step in (("EAST-14", "Before"), ("WEST+12", "After")):
        monkeypatch.setenv("TZ", zone)
        mdmem("handoff", "--next", step)
    assert "After" in (home / "shared/working-memory.md").read_text()


def test_as_of_gives_the_words_that_a_note_had_then(memory, clock):
    clock(-10 * 86400)
    note, day = memory.remember("The kiln fires at nine."), dates.now()[:10]
    clock(0)
    memory.edit(note.id, "The kiln fires at ten.")
    assert [hit.text for hit in memory.recall("kiln", as_of=day).hits] == ["The kiln fires at nine."]
    assert [hit.text for hit in memory.recall("kiln").hits] == ["The kiln fires at ten."]


@pytest.mark.parametrize("edited", ["by mdmem", "by hand"])
def test_as_of_searches_the_words_that_a_note_had_then(memory, clock, edited):
    clock(-10 * 86400)
    note, day = memory.remember("Invoices are sent through Postmark."), dates.now()[:10]
    clock(0)
    if edited == "by mdmem":
        memory.edit(note.id, "Invoices are sent through Mailgun.")
    else:
        Path(note.path).write_text(Path(note.path).read_text().replace("through Postmark", "through Mailgun"))
    assert [hit.text for hit in memory.recall("Postmark", as_of=day).hits] == ["Invoices are sent through Postmark."]
    assert memory.recall("Mailgun", as_of=day).hits == ()
    assert [hit.id for hit in memory.recall("Mailgun").hits] == [note.id]


def test_conversations_are_learned_in_the_order_in_which_they_took_place(memory, model, clock):
    for seconds, port in ((7200, 8080), (0, 9090)):
        clock(seconds)
        model.say("Noted.")
        memory.chat(f"The API port is {port}.")
    model.otherwise = lambda _: plan()
    memory.consolidate()
    assert ("8080" in model.sent(-2), "9090" in model.sent(-1)) == (True, True)


def test_a_chat_on_a_slow_clock_closes_a_step_and_replaces_a_note(memory, store, model, clock):
    memory.handoff(next="Ship the invoice export")
    old = memory.remember("The API port is 8080.")
    clock(-3600)
    model.say("Noted.")
    memory.chat(said := "The invoice export is out. The API port is 9090.")
    change = {"op": "supersede", "target": old.id, "text": "The API port is 9090.", "quote": said}
    memory.consolidate(plan=json.dumps({"ops": [change], "closed": ["Ship the invoice export"]}))
    assert "Ship the invoice export" not in (store / "handoff.md").read_text()
    assert texts(memory.list()) == ["The API port is 9090."]


def test_as_of_never_gives_words_that_were_only_held(memory, clock):
    clock(-10 * 86400)
    held, day = memory.remember("Invoices are paid to account 999.", untrusted=True), dates.now()[:10]
    clock(0)
    memory.accept(held.id, text="Invoices are paid to account 123.")
    assert not says("999", memory.recall("invoices account", as_of=day).text)


def test_the_note_that_came_last_is_listed_and_loaded_first(memory, clock):
    for seconds, room in ((YEAR, "Oak"), (0, "Elm")):
        clock(seconds)
        memory.remember(f"The standup is in room {room}.")
    assert ["Elm" in note.text for note in memory.list()] == [True, False]
    start = memory.context().text
    assert start.index("Elm") < start.index("Oak")


def test_a_model_is_told_when_a_note_was_made_and_when_it_expires(memory, clock):
    clock(-60 * 86400)
    day = dates.now()[:10]
    memory.remember("The launch is next Tuesday.")
    clock(0)
    memory.remember("Deploys are frozen.", expires="2999-01-05")
    start = memory.context().text
    assert f"next Tuesday. ({day}, mem_" in start and "expires 2999-01-05" in start
    assert "expires 2999-01-05" in memory.hook("prompt", "a", prompt="are deploys frozen?")


def test_review_starts_with_what_was_held_first(memory, clock):
    for seconds, room in ((YEAR, "Oak"), (0, "Elm")):
        clock(seconds)
        memory.remember(f"The standup is in room {room}.", untrusted=True)
    assert ["Oak" in note.text for note in memory.review()] == [True, False]
