"""Learning with nobody there."""

import os
import time

import pytest

from mdmem import Memory, ModelError
from tests.helpers import SESSION, add, converse, mdmem, plan, texts, write
from tests.integrations.test_hooks import claude_transcript, context, hook

CENTS = "We store money in cents."


def learn(project, ended=SESSION):
    Memory.open(project)._learn_unattended(ended)


def test_the_end_of_a_conversation_is_learned_and_the_end_of_a_turn_is_not(memory, project, model, tmp_path):
    file = str(claude_transcript(tmp_path / "s1.jsonl", ("user", CENTS)))
    model.otherwise = lambda _: plan(add(CENTS), session=None)
    hook("end", project, transcript_path=file, hook_event_name="SessionEnd")
    memory.config("auto_consolidate", "on")
    hook("end", project, transcript_path=file, hook_event_name="Stop")
    assert memory.config("auto_consolidate") == {"auto_consolidate": True} and not model.requests
    for _ in range(2):
        hook("end", project, transcript_path=file, hook_event_name="SessionEnd")
    deadline = time.monotonic() + 120
    while not memory.list() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (texts(memory.list()), len(model.requests)) == ([CENTS], 2)


def test_one_that_is_going_on_waits_until_it_is_quiet(memory, project, store, model):
    converse(store, CENTS)
    model.say(plan(add(CENTS)))
    learn(project, "")
    assert not model.requests
    os.utime(store / f"transcripts/{SESSION}.md", (0, time.time() - 3600))
    learn(project, "")
    assert texts(memory.list()) == [CENTS]


def test_a_failure_is_told_at_the_next_start_and_not_tried_again(memory, project, store, model):
    converse(store, CENTS)
    model.fail(401, times=9)
    for _ in range(3):
        learn(project)
    assert len(model.requests) == 1 and "OPENAI_API_KEY" in hook("start", project)["systemMessage"]
    assert "systemMessage" not in hook("start", project)


def test_the_cap_counts_failures_and_status_says_why(memory, project, store, model):
    memory.config("daily_tokens", "2000")
    converse(store, CENTS)
    model.otherwise = lambda _: "No JSON here."
    learn(project)
    assert len(model.requests) == 1 and memory.status().pending
    assert "daily_tokens" in mdmem("status").stdout
    memory.config("daily_tokens", "90000")
    model.otherwise = lambda _: plan(add(CENTS))
    assert memory.status().paused is None
    learn(project)
    assert texts(memory.list()) == [CENTS]


def test_our_hooks_do_nothing_inside_an_agent_that_is_our_model(memory, project, monkeypatch):
    memory.remember(CENTS)
    monkeypatch.setenv("MDMEM_INSIDE", "1")
    assert context(hook("start", project)) == ""


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (None, "needs the `claude` program"),
        ('echo \'{"is_error": true, "result": "Not logged in"}\'; exit 1', "Not logged in"),
        ("echo 'unknown option' >&2; exit 2", "unknown option"),
    ],
)
def test_an_agent_that_cannot_answer_says_why(memory, store, tmp_path, monkeypatch, script, said):
    converse(store, CENTS)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if script:
        write(tmp_path / "bin/claude", f"#!/bin/sh\n{script}\n").chmod(0o755)
    with pytest.raises(ModelError, match=said):
        memory.consolidate(model="cli/claude")
