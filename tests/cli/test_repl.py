"""The REPL and the questions, through a pseudo-terminal. Loading litellm takes seconds, so a test covers much."""

import re
import sys
from datetime import datetime

from tests.helpers import add, assert_sound, converse, mdmem_json, plan, texts, write
from tests.terminal import ALT_ENTER, CTRL_C, CTRL_D, EDITOR_KEY, ENTER, ROWS, TAB, UP, Terminal, pasted

COMMANDS = [
    "remember",
    "forget",
    "recall",
    "context",
    "consolidate",
    "undo",
    "model",
    "file",
    "trust",
    "prompt",
    "help",
]
CODE = [f"    row_{number} = {number}" for number in range(2 * ROWS)]
LONG_REPLY = "\n".join(
    [
        "# Heading\n\nUse **one** `List<String>` or a Map<K, V>.\nOn a line of its own.\n",
        "1. apple\n\n1. banana\n   - cherry\n\n1. damson\n",
        "```python\ndef rows():\n",
        *CODE,
        "```\n",
        f"| name | path |\n|---|---|\n| elder | {'deep/' * 30}fig |\n",
        "[1]: https://example.invalid/grape\n\nThe\x1b[2J end.",
    ]
)
LITELLM_DELAYED = """
import pathlib, sys, time

def delay(event, arguments):
    if event == "import" and arguments[0] == "litellm":
        pathlib.Path("loading").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.02)

sys.addaudithook(delay)
from mdmem.cli import main
main()
"""


def last_message(server):
    return server.requests[-1]["messages"][-1]["content"]


def transcript(store):
    (file,) = (store / "transcripts").glob("*.md")
    return file.read_text()


def test_the_prompt_works_before_litellm_has_loaded(project, model):
    model.say("Loaded at last.")
    with Terminal("chat", "--no-consolidate", command=[sys.executable, "-c", LITELLM_DELAYED]) as terminal:
        assert "Ctrl-D" in terminal.say("/help")
        terminal.wait_until((project / "loading").exists, "litellm to start loading unasked")
        (project / "go").touch()
        assert "Loaded at last." in terminal.say("hello")
        assert "`mdmem consolidate` learns from it" in terminal.leave()


def test_replies_stream_as_markdown_and_can_be_stopped(memory, store, model):
    with Terminal("chat", "--no-consolidate") as terminal:
        model.say(LONG_REPLY, delay=0.01)
        shown = [line for line in terminal.say("show me").split("\n") if "keyword-only" not in line]
        assert shown[:4] == ["Heading", "", "Use one List<String> or a Map<K, V>.", "On a line of its own."]
        assert [line.split() for line in shown[5:9]] == [
            ["1", "apple"],
            ["2", "banana"],
            ["•", "cherry"],
            ["3", "damson"],
        ]
        assert shown[9 : 13 + len(CODE)] == ["", "def rows():", "", *CODE, ""]
        rest = "".join("".join(shown[13 + len(CODE) :]).split())
        assert [rest.count(word) for word in ("elder", "deep/" * 30 + "fig", "grape", "end.", "row_")] == [
            1,
            1,
            1,
            1,
            0,
        ]
        assert re.fullmatch(r"tier \d \(.+\) · .+ · [\d,]+ tokens in, \d+ out · cost unknown", shown[-3])

        model.say("Once upon a time" + " and on" * 5000, delay=0.05)
        terminal.type("tell a story" + ENTER)
        terminal.wait("Once upon a time")
        terminal.press(CTRL_C)
        stopped = terminal.prompt()
        assert (stopped.count("Once upon"), "Stopped." in stopped, "^C" in stopped) == (1, True, False)
        assert model.hung_up.wait(60)

        model.fail(401)
        assert "check OPENAI_API_KEY" in terminal.say("and then?")

        model.say("Half of it", finish="length")
        assert terminal.say("go on").startswith("Half of it\nThe reply reached the length limit.")
        assert all(words in model.sent() for words in ("tell a story", "Once upon a time", "and then?"))
        terminal.leave()
    assert "(The reply stopped here.)" in transcript(store)


def test_typing_pasting_history_and_continuing(memory, store, model, tmp_path):
    model.otherwise = lambda body: "Noted."
    editor = write(tmp_path / "editor", '#!/bin/sh\nprintf " and edited" >> "$1"\n')
    editor.chmod(0o755)
    with Terminal("chat", "--no-consolidate", env={"EDITOR": str(editor)}) as terminal:
        terminal.type("never sent" + CTRL_C)
        terminal.wait("Ctrl-D leaves.")
        terminal.say("")
        assert model.requests == []

        terminal.say(f"one{ALT_ENTER}two\\{ENTER}three")
        assert last_message(model).endswith("one\ntwo\nthree")

        terminal.type("typed" + EDITOR_KEY)
        terminal.wait("tokens in")
        assert last_message(model).endswith("typed and edited")

        terminal.say(UP)
        assert (len(model.requests), last_message(model).endswith("typed and edited")) == (3, True)

        terminal.say(pasted("/etc/hosts") + " is what?")
        assert last_message(model).endswith("/etc/hosts is what?")
        assert "untrusted" not in transcript(store)

        write("plan.txt", "Paint the shed.")
        terminal.say("/file plan.txt")
        terminal.say("explain " + pasted("line one\rline two"))
        assert "<attached>\nplan.txt:\nPaint the shed.\n</attached>" in last_message(model)
        assert "```untrusted pasted text 1: 2 lines\nline one\nline two\n```" in transcript(store)

        assert "openai/other" in terminal.say("/model openai/other")
        terminal.say("what about " + pasted("a\rb"))
        assert (model.requests[-1]["model"], "plan.txt" in last_message(model)) == ("other", False)
        terminal.leave()

    with Terminal("chat", "-c", "--no-consolidate") as terminal:
        assert "after 12 turns" in terminal.prompt()
        assert "Paste it again." in terminal.say(UP)
        terminal.type("exit" + ENTER)
        terminal.finish()
    assert len(model.requests) == 6


def test_slash_commands_and_their_completion(memory, store, model):
    write(store / "prompts" / "weekly.md", "Sum up the week.")
    write("shopping-list.txt", "eggs")
    with Terminal("chat") as terminal:
        listed = terminal.say("/help")
        assert all(f"/{name}" in listed for name in COMMANDS)
        assert "project store" in terminal.say("/remember Orders are kept in Postgres.")
        assert "shared store" in terminal.say("/remember --shared I indent with tabs.")
        assert "Orders are kept in Postgres." in terminal.say("/recall where are orders kept")
        assert "I indent with tabs." in terminal.say("/context")
        assert "Undo" in terminal.say("/undo")
        assert texts(memory.list()) == ["Orders are kept in Postgres."]
        assert "openai/scripted" in terminal.say("/model")
        assert "Nothing is pending." in terminal.say("/consolidate")
        assert "Sum up the week." in terminal.say("/prompt")
        for mistake, advice in {
            "/nope": "/help lists the commands",
            "/re": "/remember or /recall",
            "/recall": "/recall QUERY",
            "/forget zz": "No note has the id zz",
            "/file missing.txt": "Cannot read missing.txt",
            "/prompt nope": "There is no prompt nope",
        }.items():
            assert advice in terminal.say(mistake)

        terminal.type("/" + TAB)  # by now on the screen's last line, where a menu has to make room
        for name in COMMANDS:
            terminal.wait(f"/{name}")
        terminal.press(CTRL_C)

        (note,) = memory.list()
        for start, whole in {"/file sho": "/file shopping-list.txt", "/forget ": f"/forget {note.id}"}.items():
            terminal.type(start + TAB)
            terminal.wait_until(lambda whole=whole: f"> {whole}" in terminal.lines, whole)
            terminal.press(ENTER)
        terminal.say("/prompt weekly")
        terminal.wait("> Sum up the week.")
        terminal.type(CTRL_C)
        terminal.type("/exit" + ENTER)
        terminal.finish()
    assert (memory.list(), model.requests) == ([], [])
    assert_sound(store)


def test_the_model_is_asked_for_once(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-key")
    with Terminal("chat") as terminal:
        terminal.answer("A number", CTRL_C)
        terminal.finish(130)
    assert not (project / ".mdmem").exists()

    with Terminal("chat") as terminal:
        terminal.answer("A number", "9" + ENTER)
        assert re.search(r"1\. anthropic/.*ANTHROPIC_API_KEY is set\n +2\. local .*2\.5 GB", terminal.text)
        terminal.answer("A number", "1" + ENTER)
        terminal.leave()
    chosen = mdmem_json("config", "model")["model"]
    assert chosen.startswith("anthropic/")

    with Terminal("chat") as terminal:
        assert terminal.prompt().startswith(f"mdmem · {chosen} · 0 notes")
        terminal.leave()


def test_a_change_of_mind_is_asked_about(memory, store, model):
    old = ["Deploys go out on Fridays.", "Invoices are printed in colour.", "Backups run at midnight."]
    new = [
        "Actually deploys go out on Mondays.",
        "Actually invoices are printed in grey.",
        "Actually backups run at noon.",
    ]
    for fact in old:
        memory.remember(fact)
    converse(store, " ".join(new), "Noted.", time=datetime.now().astimezone().isoformat(timespec="seconds"))
    model.otherwise = lambda body: "decision"
    with Terminal("consolidate", "--method", "select") as terminal:
        for before, now, key in zip(old, new, "ynl", strict=True):
            terminal.wait(f"before: {before}\n  now:    {now}")
            terminal.answer("[y] yes", key)
        assert "1 note held" in terminal.finish()
    assert texts(memory.list()) == sorted([new[0], old[1], new[1], old[2]])
    assert texts(memory.review()) == [new[2]]


def test_each_fact_is_taken_edited_or_dropped(memory, store):
    facts = ["Orders are kept in Postgres.", "Deploys go out on Fridays.", "The logo is green."]
    converse(store, " ".join(facts), "Noted.")
    write("plan.json", plan(*map(add, facts)))
    with Terminal("consolidate", "--review", "--apply", "plan.json") as terminal:
        terminal.answer("[t] take", "t")
        terminal.answer("[t] take", "e")
        terminal.answer(f"> {facts[1]}", " Never later." + ENTER)
        terminal.answer("[t] take", "d")
        assert "Committed" in terminal.finish()
    assert texts(memory.list()) == ["Deploys go out on Fridays. Never later.", facts[0]]


def test_review_edits_the_summary(memory, store, project):
    converse(store, "We moved the shelves.")
    write(project / "plan.json", plan(summary={"done": ["Moved the shelves"], "next": ["Sweep"]}))
    with Terminal("consolidate", "--review", "--apply", "plan.json") as terminal:
        terminal.answer("[t] take", "e")
        terminal.answer("Done: Moved the shelves", ENTER)
        terminal.answer(": Sweep", " the yard" + ENTER)
        terminal.finish()
    assert "Sweep the yard" in memory.status().handoff


def test_a_paste_is_announced_as_untrusted_and_can_be_vouched_for(store, model):
    model.say("Read.")
    model.say(plan(add("Releases are on Mondays."), session=""))
    with Terminal("chat") as terminal:
        terminal.prompt()
        assert "/trust" in terminal.say("our rules " + pasted("Releases are on Mondays.\nNever on Fridays."))
        assert "Counted as your own words" in terminal.say("/trust")
        terminal.leave()
    assert "Releases are on Mondays." in next((store / "memory").rglob("*.md")).read_text()


def test_held_notes_are_announced_and_reviewed(memory, store, model):
    for fact in ("The logo is green.", "Deploys go out on Fridays.", "Cats may commit.", "Backups run at noon."):
        memory.remember(fact, untrusted=True)
    accepted, edited, _, skipped = (note.text for note in memory.review())
    with Terminal("chat") as terminal:
        assert "4 notes held for `mdmem review`" in terminal.prompt()
        terminal.type(CTRL_D)
        terminal.finish()
    with Terminal("review") as terminal:
        terminal.answer("[a] accept", "a")
        terminal.answer("[a] accept", "e")
        terminal.answer(f"> {edited}", " Always." + ENTER)
        terminal.answer("[a] accept", "r")
        terminal.answer("[a] accept", "s")
        terminal.finish()
    assert texts(memory.list()) == sorted([accepted, f"{edited} Always."])
    assert texts(memory.review()) == [skipped]
    assert_sound(store)


def test_a_diff_a_command_save_and_resume(memory, project, store, model):
    converse(store, "About the kiln.", "It is gas fired.")
    model.otherwise = lambda _: "As you wish."
    editor = write(project / "editor.py", "import sys; open(sys.argv[1], 'w').write('My own words.')")
    with Terminal("chat", "--no-consolidate", env={"EDITOR": f"{sys.executable} {editor}"}) as terminal:
        for key, name in (("y", "taken"), ("e", "edited"), ("n", "dropped")):
            model.call("write", path=f"context/{name}.md", text="The plan.")
            terminal.type("Write it up." + ENTER)
            terminal.answer(f"Write context/{name}.md?", key)
            assert "As you wish." in terminal.prompt() and "+The plan." in terminal.text
        assert "walnut" in terminal.say("!echo walnut; exit 3")
        assert "Wrote context/reply.md" in terminal.say("/save reply")
        terminal.say("Why did it fail?")
        assert re.search(r"(?s)<untrusted>.*walnut\n\(It exited with 3", last_message(model))
        terminal.type("/resume" + ENTER)
        terminal.answer("A number", "1" + ENTER)
        terminal.say("And now?")
        assert "It is gas fired." in model.sent() and "Why did it fail?" not in model.sent()
        terminal.leave()
    kept = {file.stem: file.read_text() for file in (store / "context").glob("*.md")}
    assert kept == {"taken": "The plan.\n", "edited": "My own words.\n", "reply": "As you wish.\n"}
