"""`mdmem hook action`: notes on the file, the command or the error at hand."""

import json
import subprocess
import sys

import pytest

from tests.helpers import write
from tests.integrations.test_hooks import context, hook

NOTES = (
    "Never reorder the rules in src/tax.py.",
    "Files in migrations/ are generated.",
    "We use pnpm, not npm.",
    "Run `git push` only to your own branch.",
    "If the tests say the database is locked, stop the dev server.",
    "Make sure to find the time to test the cat flap.",
)


@pytest.fixture
def act(memory, project, store):
    for at, words in enumerate(NOTES):
        write(store / f"memory/{at}.md", words)

    def act(event="PreToolUse", agent="claude", more=(), **arguments):
        reply = hook("action", project, agent=agent, hook_event_name=event, tool_input=arguments, **dict(more))
        assert not reply or reply["hookSpecificOutput"]["hookEventName"] == event
        return [at for at, words in enumerate(NOTES) if words in context(reply)]

    return act


def test_each_note_comes_when_it_is_about_the_action_and_once(act, project):
    for idle in ("ls -la && cat README.md", "make test", "git status", "find . -name x", "echo 'npm install'"):
        assert act(command=idle) == []
    assert act(file_path=str(project / "src/other.py")) == act(file_path="/elsewhere/src/tax.py") == []
    assert (act(file_path=str(project / "src/tax.py")), act(file_path="src/tax.py")) == ([0], [])
    assert act(agent="codex", command="*** Begin Patch\n*** Update File: db/migrations/1.sql\n*** End Patch") == [1]
    assert act(command="cd web && CI=1 npm install && git push origin") == [2, 3]
    assert act(more={"session_id": "s2"}, command="sed -n 1,9p src/tax.py") == [0]


@pytest.mark.parametrize(
    ("agent", "event", "failed", "passed"),
    [
        ("claude", "PostToolUseFailure", {"error": "Exit code 1\n%s"}, {"error": "%s", "is_interrupt": True}),
        ("codex", "PostToolUse", {"tool_response": "OperationalError: %s"}, {"tool_response": "%s"}),
        (
            "gemini",
            "AfterTool",
            {"tool_response": {"llmContent": "%s Exit Code: 1"}},
            {"tool_response": {"llmContent": "%s"}},
        ),
    ],
)
def test_only_a_failed_commands_output_counts(act, agent, event, failed, passed):
    for more, expected in ((passed, []), (failed, [4])):
        assert act(event, agent, json.loads(json.dumps(more) % "database is locked"), command="./check") == expected


def test_three_at_most_and_only_live_ones(act, memory, project):
    ids = [memory.remember(f"Rule {word} holds for src/a.py.").id for word in ("one", "two", "three", "four", "five")]
    memory.forget(ids[0])
    given = [context(hook("action", project, tool_input={"file_path": "src/a.py"})) for _ in range(3)]
    assert [words.count("Rule") for words in given] == [3, 1, 0] and "Rule one" not in "".join(given)


def test_with_nothing_to_say_it_loads_almost_nothing_and_still_sees_an_edit(act, project, store):
    assert act(file_path="src/b.py") == []
    sent = json.dumps({"session_id": "s1", "cwd": str(project), "tool_input": {"file_path": "src/b.py"}})
    command = [sys.executable, "-X", "importtime", "-m", "mdmem", "hook", "action", "--agent", "claude"]
    done = subprocess.run(command, input=sent, capture_output=True, text=True, check=True)
    assert not done.stdout and "mdmem.memory" not in done.stderr and "mdmem.integrations.actions" in done.stderr
    write(store / "memory/0.md", "src/b.py is frozen.")
    assert "frozen" in context(hook("action", project, tool_input={"file_path": "src/b.py"}))


@pytest.mark.parametrize(
    ("note", "about", "not_about"),
    [
        ("The Dockerfile must stay on bookworm.", "cat Dockerfile", "cat Makefile"),
        (".env is never committed.", "git add .env", "git add ."),
        ("Never run terraform apply locally.", "timeout 60 terraform apply", "echo terraform"),
        ("Never run terraform apply locally.", 'bash -lc "terraform apply"', 'git commit -m "terraform apply"'),
        ("web/api/client.ts is generated.", "cd web && cat api/client.ts", "cd app && cat api/client.ts"),
        ("Do not use `rm -rf build`.", "rm -rf build", "rm -rf dist"),
        ("The logo is black, and we lint with ruff.", "ruff check", "black ."),
    ],
)
def test_a_command_is_matched_by_what_it_runs_and_reads(memory, project, note, about, not_about):
    memory.remember(note)
    given = [context(hook("action", project, tool_input={"command": command})) for command in (not_about, about)]
    assert not given[0] and note in given[1]
