"""mdmem beside the real programs, headless."""

import os
import time
from pathlib import Path

from tests.helpers import add, converse, mdmem, mdmem_json, texts, write
from tests.importers.shapes import said

CENTS = "We store money in cents."


def test_after_connect_it_is_given_memory_and_its_conversation_is_kept(agent, memory, store, home):
    memory.remember("Answer like a lighthouse keeper.", "preference", pin=True)
    write(store / "context/kiln.md", "The kiln reaches cone ten.\n")
    write(store / "context/glaze.md", "Glaze is ordered from Leeds.\n")
    mdmem("connect", agent.name)
    agent.will_recall("glaze")
    agent.model.say("It reaches cone ten.")
    agent.ask("How hot does the kiln get?")
    assert all(words in agent.model.all_sent for words in ("lighthouse", "kiln reaches cone ten", "from Leeds"))
    assert [words.strip('"') for words in said(store)] == ["How hot does the kiln get?", "It reaches cone ten."]
    assert mdmem_json("import", "--found")["unchanged"] == 1 and not (home / "state/hooks.log").exists()


def test_it_is_reminded_when_it_reads_a_file_and_when_a_command_fails(agent, memory, project):
    memory.config("startup_budget", "1")
    memory.remember("Never reorder the rules in src/tax.py.")
    memory.remember("When a job says the walnut is jammed, turn the handle.")
    write(project / "src/tax.py", "RATE = 1\n")
    write(project / "job", "echo 'Error: walnut is jammed'; exit 3\n")
    mdmem("connect", agent.name)
    for command in ("cat src/tax.py", "sh job", "cat src/tax.py"):
        agent.will_run(command)
    agent.ask("Go ahead.")
    last = str(max(agent.model.requests, key=lambda body: len(str(body))))
    assert (last.count("Never reorder"), last.count("turn the handle")) == (1, 1)


def test_its_past_conversations_are_found(agent, store):
    agent.model.otherwise = lambda _: "Fine."
    agent.ask(CENTS)
    assert mdmem_json("import", "--found")["sessions"] == 1 and CENTS in said(store)[0]


def test_as_the_model_it_reads_no_file_runs_no_hook_and_saves_nothing(agent, memory, store, home, tmp_path):
    private = write(tmp_path / "private.txt", "PRIVATE-WORDS")
    memory.remember("The motto is hurry slowly.", scope="shared", pin=True)
    mdmem("connect", agent.name, "--user")
    converse(store, f"{CENTS} See @{private} and @.gemini/settings.json", "Noted.")
    agent.model.plan = {"ops": [add(CENTS)]}
    mdmem("consolidate", "--model", f"cli/{agent.name}")
    assert CENTS in texts(memory.list()) and len(agent.model.requests) == 2
    unwanted = ("PRIVATE-WORDS", "hooksConfig", "It is background", "mdmem__recall", "mdmem_recall", '"Bash"')
    assert [words for words in unwanted if words in agent.model.all_sent] == []
    files = (file for file in Path.home().rglob("*") if file.is_file() and not file.is_relative_to(home))
    assert [file for file in files if CENTS.encode() in file.read_bytes()] == []


def test_as_the_model_it_cannot_be_talked_into_using_a_tool(agent, store, tmp_path):
    converse(store, CENTS, "Noted.")
    agent.will_run(f"cat {write(tmp_path / 'private.txt', 'PRIVATE-WORDS')}")
    mdmem("consolidate", "--model", f"cli/{agent.name}", code=None)
    assert "private.txt" in agent.model.all_sent and "PRIVATE-WORDS" not in agent.model.all_sent


def test_a_conversation_is_learned_when_it_ends_with_no_key_of_ours(agent, memory, store):
    mdmem("connect", agent.name)
    memory.config("auto_consolidate", "true")
    memory.config("consolidate_model", f"cli/{agent.name}")
    agent.model.plan = {"ops": [add(CENTS)]}
    agent.ask(CENTS)
    if agent.name == "opencode":  # it tells of no end, so a later start learns what has gone quiet
        for transcript in store.glob("transcripts/*.md"):
            os.utime(transcript, (0, 0))
        mdmem("hook", "start", "--agent", "opencode", input='{"session_id": "later"}')
    deadline = time.monotonic() + 120
    while not memory.list() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert texts(memory.list()) == [CENTS] and len(memory.sessions()) == 1
