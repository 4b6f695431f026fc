"""Hooks, as each tool calls them: its JSON on stdin, and never a failing exit code."""

import json
import subprocess
import sys

import pytest

from mdmem import Memory
from tests.helpers import add, git, make_repository, mdmem, plan, texts, write


def hook(event, folder, *options, agent="claude", **payload):
    sent = json.dumps({"session_id": "s1", "cwd": str(folder), **payload})
    printed = mdmem("hook", event, "--agent", agent, *options, input=sent, cwd="/").stdout
    return json.loads(printed) if printed else {}


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def claude_transcript(file, *turns):
    lines = [
        {"type": role, "uuid": f"u{at}", "parentUuid": f"u{at - 1}" if at else None, "sessionId": "s1"}
        | {"timestamp": f"2026-02-01T09:00:{at:02}.000Z", "message": {"role": role, "content": words}}
        for at, (role, words) in enumerate(turns)
    ]
    return write(file, "".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize(
    ("agent", "prompt_event"),
    [("claude", "UserPromptSubmit"), ("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")],
)
def test_each_tool_gets_memory_in_its_shape(memory, project, agent, prompt_event):
    memory.remember("Write British English", scope="shared")
    start = hook("start", project, agent=agent)
    assert start["hookSpecificOutput"]["hookEventName"] == "SessionStart" and "British English" in context(start)
    memory.remember("The kiln reaches cone ten")
    reply = hook("prompt", project, agent=agent, prompt="how hot does the kiln get?")
    assert reply["hookSpecificOutput"]["hookEventName"] == prompt_event and "cone ten" in context(reply)


def test_cursor_is_known_by_its_input(memory, project):
    memory.remember("The kiln reaches cone ten")
    reply = hook("start", "", cursor_version="3.1", workspace_roots=[str(project)])
    assert "cone ten" in reply["additional_context"]


def test_a_conversation_is_told_nothing_twice(memory, project, store):
    agent = Memory.open(project, agent="claude")
    memory.remember("Standup is at nine")
    write(project / "CLAUDE.md", "Run the linter before every single push.\n")
    write(store / "context/kiln.md", "The kiln reaches cone ten in six hours.\n")
    assert "Standup" in agent.hook("start", "a")
    assert agent.hook("start", "a", resumed=True) == ""
    for loaded in ("when is standup?", "when do I run the linter?", "thanks", "what of zebras?"):
        assert agent.hook("prompt", "a", prompt=loaded) == ""
    assert "cone ten" in agent.hook("prompt", "a", prompt="how hot is the kiln?")
    assert agent.hook("prompt", "a", prompt="how hot is the kiln?") == ""
    assert "cone ten" in agent.hook("prompt", "b", prompt="how hot is the kiln?")
    agent.hook("start", "a")  # after compaction
    assert "cone ten" in agent.hook("prompt", "a", prompt="how hot is the kiln?")


def test_the_project_is_where_the_conversation_began(memory, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    hook("end", tmp_path, transcript_path=str(claude_transcript(tmp_path / "s1.jsonl", ("user", "We ship daily."))))
    assert [session.scope for session in memory.sessions()] == ["project"]


def test_gemini_is_told_again_after_it_is_asked_to_compress(memory, project):
    memory.remember("Standup is at nine")
    hook("start", project, agent="gemini")
    hook("end", project, agent="gemini", hook_event_name="PreCompress", trigger="manual")
    assert "nine" in context(hook("prompt", project, agent="gemini", prompt="when is standup?"))


def test_output_fits_the_tools_cap(memory, project, store):
    memory.config("startup_budget", "50000")
    memory.config("budget", "50000")
    lines = "".join(f"- Строка {number} про обжиг глины в большой печи\n" for number in range(6000))
    file = write(store / "working-memory.md", lines)
    write(store / "context/kiln.md", lines.replace("Строка", "Запись"))
    start = context(hook("start", project))
    assert len(start.encode()) < 10_000 and "left out" in start and file.read_text() == lines
    assert 0 < len(context(hook("prompt", project, prompt="запись про обжиг глины")).encode()) < 10_000


def test_the_end_keeps_the_conversation_for_consolidation(memory, project, tmp_path):
    memory.remember("Standup is at nine")
    ours = context(hook("start", project))
    turns = [("user", f"<system-reminder>{ours}</system-reminder>\nWe ship on Fridays."), ("assistant", "Noted.")]
    for count in (2, 3, 3):
        file = claude_transcript(tmp_path / "s1.jsonl", *[*turns, ("user", "Never after four.")][:count])
        assert hook("end", project, transcript_path=str(file)) == {}
    (session,) = memory.sessions()
    assert (session.agent, session.turns, session.pending) == ("claude", 3, True)
    assert "Standup" not in (project / f".mdmem/transcripts/{session.session}.md").read_text()
    for source, is_new in (("resume", False), ("compact", True)):
        hook("start", project, source=source)
        assert ("Fridays" in context(hook("prompt", project, prompt="when do we ship?"))) == is_new
    memory.consolidate(plan=plan(add("We ship on Fridays."), session=session.session))
    assert "We ship on Fridays." in texts(memory.list())
    assert git(project, "status", "--porcelain") == ""


def test_no_hook_makes_a_store(project, home, tmp_path):
    file = claude_transcript(tmp_path / "s1.jsonl", ("user", "This repo uses tabs."))
    for event in ("start", "prompt", "end"):
        assert hook(event, project, prompt="tabs?", transcript_path=str(file)) == {}
    assert not home.exists() and not (project / ".mdmem").exists()
    Memory.open(tmp_path).remember("Write British English")
    assert "British" in context(hook("start", project))
    hook("end", project, transcript_path=str(file))
    assert not (home / "shared/transcripts").exists() and not (project / ".mdmem").exists()


def test_a_failure_exits_0_and_shows_later(memory, project, home):
    memory.remember("Orders ship from Leeds", untrusted=True)
    hook("end", project, transcript_path=str(project / "gone.jsonl"))
    hook("prompt", project, "--unknown", prompt="hello")
    for arguments, sent in ((["nonsense"], "{}"), ([], "{}"), (["prompt"], "{half"), (["end", "-C", "/no/such"], "[]")):
        assert mdmem("hook", *arguments, input=sent).stdout == ""
    message = hook("start", project)["systemMessage"]
    assert "6 hook(s) failed" in message and "1 held" in message
    assert "failed" not in hook("start", project)["systemMessage"]
    assert [check.status for check in memory.doctor() if check.area == "hooks"] == ["warning"]
    memory.doctor(fix=True)
    assert not [check for check in memory.doctor() if check.area == "hooks"]
    write(home / "config.yaml", "model: [")
    assert "config.yaml" in hook("start", project)["systemMessage"]


def test_a_store_that_was_cleaned_away_is_told_of(memory, project, tmp_path):
    git(project, "clean", "-ffdxq")
    hook("end", project, transcript_path=str(claude_transcript(tmp_path / "s1.jsonl", ("user", "We ship daily."))))
    assert "was not kept" in hook("start", project)["systemMessage"] and not (project / ".mdmem").exists()


def test_a_hook_loads_nothing_heavy(memory, project, tmp_path):
    memory.remember("The kiln reaches cone ten")
    memory.recall("kiln")
    file = claude_transcript(tmp_path / "s1.jsonl", ("user", "Hello there."))
    sent = json.dumps({"session_id": "s", "prompt": "kiln", "transcript_path": str(file)})
    for event in ("start", "prompt", "end"):
        command = [sys.executable, "-X", "importtime", "-m", "mdmem", "hook", event]
        log = subprocess.run(command, input=sent, capture_output=True, text=True, check=True).stderr
        loaded = {line.rpartition("|")[2].strip() for line in log.split("\n")}
        assert "mdmem.integrations.hooks" in loaded
        assert not loaded & {"litellm", "numpy", "onnxruntime", "typer", "rich", "mcp", "dulwich.repo"}


def test_geminis_prompt_may_begin_with_what_the_start_gave(memory, project, store):
    write(store / "context/kiln.md", "The kiln reaches cone ten.\n")
    prompt = f"<hook_context>{'Much else. ' * 900}</hook_context>\n\nHow hot is the kiln?"
    assert "cone ten" in context(hook("prompt", project, agent="gemini", prompt=prompt))


def test_a_home_that_is_linked_into_a_dotfiles_repository_keeps_conversations(home, tmp_path, monkeypatch):
    (tmp_path / "linked").symlink_to(make_repository(tmp_path / "dotfiles"))
    monkeypatch.setenv("HOME", str(tmp_path / "linked"))
    shared = Memory.open(tmp_path / "linked")
    shared.remember("Write British English", scope="shared")
    file = claude_transcript(tmp_path / "s1.jsonl", ("user", "We ship daily."))
    hook("end", tmp_path / "linked", transcript_path=str(file))
    assert [session.scope for session in shared.sessions()] == ["shared"]
