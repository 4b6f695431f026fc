import json
import re

import pytest

from mdmem import ModelError, UsageError
from tests.helpers import add, assert_sound, converse, git, mdmem, mdmem_json, plan, recalled, write

CENTS = "Money is stored in cents."


def give_cues(body):
    ids = re.findall(r"(?m)^(mem_\w+):", body["messages"][0]["content"])
    return json.dumps({"notes": [{"id": id, "cues": ["add a discount", "password: hunter2abc9"]} for id in ids]})


def test_cues_are_searched_and_never_sent(memory, store):
    converse(store, CENTS)
    (outcome,) = memory.consolidate(plan=plan(add(CENTS, cues=["add a discount", "refund amounts"]))).ops
    assert mdmem_json("list")["notes"][0]["cues"] == ["add a discount", "refund amounts"]
    assert recalled(memory, "a discount field") == CENTS
    converse(store, "hello", session="later")
    assert "refund" not in memory.context("a discount field").text + memory.read(outcome.id)
    assert "add a discount" not in memory.consolidate_prompt()


def test_remember_takes_them_and_purge_erases_them(memory, store):
    id = mdmem_json("remember", CENTS, "--cue", "zebra pricing, at last", "--cue", "totals")["id"]
    assert mdmem_json("show", id)["cues"] == ["zebra pricing, at last", "totals"]
    memory.forget(id, purge=True)
    assert "zebra" not in git(store, "log", "--all", "-p")
    assert recalled(memory, "zebra pricing", untrusted=True) == ""


def test_older_notes_get_them_in_batches_as_one_change(memory, store, home, model, monkeypatch):
    monkeypatch.setattr("mdmem.consolidate.cues.BATCH", 2)
    for number in range(4):
        memory.remember(f"Shelf {number} has clay.")
    memory.remember("Prefers tea.", scope="shared")
    memory.remember(CENTS, cues=["totals"])
    by_hand = write(store / "memory/mine.md", "The kiln is gas fired.")
    model.otherwise = give_cues
    assert len(memory.consolidate(cues=True, dry_run=True).ops) == 5
    assert {note.cues for note in memory.list()} == {(), ("totals",)}
    done = memory.consolidate(cues=True)
    assert (len(model.requests), [commit.scope for commit in done.commits]) == (6, ["shared", "project"])
    assert sorted(note.cues for note in memory.list()) == [(), *[("add a discount",)] * 5, ("totals",)]
    assert by_hand.read_text() == "The kiln is gas fired."
    assert "No note was given" in mdmem("consolidate", "--cues").stderr
    memory.undo()
    assert {note.cues for note in memory.list()} == {(), ("totals",)}
    assert_sound(store, home / "shared")


def test_a_failure_keeps_the_batches_before_it(memory, model, monkeypatch):
    monkeypatch.setattr("mdmem.consolidate.cues.BATCH", 1)
    memory.remember(CENTS)
    memory.remember("The kiln is gas fired.")
    model.otherwise = lambda body: give_cues(body) if len(model.requests) == 1 else ""
    with pytest.raises(ModelError):
        memory.consolidate(cues=True)
    assert sorted(note.cues for note in memory.list()) == [(), ("add a discount",)]


def test_it_reads_no_conversation(memory):
    with pytest.raises(UsageError, match="--cues"):
        memory.consolidate("some-session", cues=True)
