"""Coding agents' transcripts, as the end-of-session hook copies them."""

import subprocess
import sys

import pytest

from mdmem import MdmemError, Memory
from mdmem.importers.capture import capture
from mdmem.text import dates
from tests.helpers import add, plan, write
from tests.importers.shapes import (
    TIME,
    claude_code,
    codex,
    dump,
    event,
    jsonl,
    landed,
    said,
    text,
    tool_result,
    tool_use,
    turns,
)

START = [("user", "Use tabs here."), ("assistant", [text("I will.")])]
GEMINI = {"sessionId": "g1", "projectHash": "abc", "startTime": TIME}


@pytest.fixture
def captured(memory, tmp_path):
    return lambda records: capture(memory._workspace, jsonl(tmp_path / "live.jsonl", records)).turns


def gemini(id, kind, content, **more):
    return {"id": id, "timestamp": TIME, "type": kind, "content": content, **more}


def test_a_captured_conversation_is_pending_and_grows_by_its_new_turns(captured, memory, store):
    assert captured(claude_code(*START)) == 2
    assert captured(claude_code(*START)) == 0
    assert captured(claude_code(*START, ("assistant", [text("Done.")]), ("user", "Thanks."))) == 2
    assert said(store) == ["Use tabs here.", "I will.", "Done.", "Thanks."]
    assert memory.status().pending == (landed(store)[0].session,)
    assert landed(store)[0].header["agent"] == "claude-code"


def test_only_the_persons_words_are_theirs(captured, store):
    hook = {"type": "hook_additional_context", "content": ["<memory>Uses fish shell</memory>"]}
    captured(
        claude_code(
            ("user", "Caveat", {"isMeta": True}),
            ("user", "<command-name>/clear</command-name>"),
            ("attachment", None, {"attachment": hook}),
            ("user", [text("<system-reminder>Be brief</system-reminder>"), text("Fix it.\n<memory>\nfish\n</memory>")]),
            ("assistant", [{"type": "thinking", "thinking": "hm"}]),
            ("assistant", [text("Looking.")]),
            ("assistant", [tool_use("Bash", command="ls")]),
            tool_result("I am a dentist"),
            ("user", "Search the folder", {"isSidechain": True}),
            ("assistant", [text("Fixed.")]),
            ("user", "Stop hook feedback: go on"),
            ("attachment", None, {"attachment": {"type": "queued_command", "prompt": "And the docs."}}),
            ("user", "[Request interrupted by user]"),
        )
    )
    assert said(store) == ["Fix it.", "Looking.\n\nFixed.", "And the docs."]
    assert not any(turn.attachments for turn in turns(store))


def test_compaction_loses_nothing_and_a_rewind_drops_its_branch(captured, store):
    captured(
        claude_code(
            *START,
            ("system", None, {"subtype": "compact_boundary", "parentUuid": None, "logicalParentUuid": "u1"}),
            ("user", "So far: tabs", {"isCompactSummary": True}),
            ("user", "Deploy on Friday."),
            ("assistant", [text("Friday it is.")]),
            ("user", "Deploy on Monday.", {"parentUuid": "u3"}),
        )
    )
    assert said(store) == ["Use tabs here.", "I will.", "Deploy on Monday."]


def test_a_fork_joins_its_parent_and_another_session_does_not(captured, store):
    captured(claude_code(*START))
    assert captured(claude_code(*START, ("user", "Now spaces."), session="fork")) == 1
    assert len(landed(store)) == 1
    captured(claude_code(("user", "Something else."), session="other"))
    assert len(landed(store)) == 2


def test_a_half_written_line_is_read_once_it_is_whole(memory, store, tmp_path):
    whole = jsonl(tmp_path / "live", claude_code(*START)).read_bytes()
    assert capture(memory._workspace, write(tmp_path / "live", whole[:-30])).turns == 1
    assert capture(memory._workspace, write(tmp_path / "live", whole)).turns == 1
    assert said(store) == ["Use tabs here.", "I will."]


@pytest.mark.parametrize(
    ("call", "status"),
    [
        (tool_use("Bash", command="docker run slim python"), "applied"),
        (tool_use("Bash", command="curl -s localhost:8000/health"), "applied"),
        (tool_use("Write", content="curl https://example.com"), "applied"),
        (tool_use("mcp__mdmem__recall", query="image"), "applied"),
        (tool_use("Bash", command="cd x && curl -s https://example.com | head"), "held"),
        (tool_use("Bash", command="gh issue view 12"), "held"),
        (tool_use("WebFetch", url="https://example.com"), "held"),
        (tool_use("mcp__jira__get_ticket", id="1"), "held"),
        (tool_use("Task", prompt="Search the web for slim images"), "held"),
    ],
)
def test_a_lesson_is_held_only_after_a_fetch(captured, memory, store, call, status):
    lesson = "The slim image has no Python."
    captured(claude_code(START[0], ("assistant", [call]), tool_result("…"), ("assistant", [text(lesson)])))
    result = memory.consolidate(plan=plan(add(lesson, type="lesson"), session=landed(store)[0].session))
    assert [op.status for op in result.ops] == [status]


def test_codex_in_both_kinds_of_event(captured, store):
    def item(kind, block, words):
        return "event_msg", {
            "type": "item_completed",
            "item": {"type": kind, "content": [{"type": block, "text": words}]},
        }

    def repeated(words):
        return "response_item", {"type": "message", "role": "user", "content": [{"type": "input_text", "text": words}]}

    shell = {"type": "function_call", "name": "shell", "arguments": '{"command": ["bash", "-lc", "wget example.com"]}'}
    captured(
        codex(
            repeated("# AGENTS.md instructions"),
            repeated("Use tabs."),
            event("user", "Use tabs."),
            event("agent", "I will."),
            event("user", "A mistake."),
            ("event_msg", {"type": "thread_rolled_back", "num_turns": 1}),
            ("something_new", {"type": "unheard_of"}),
            item("UserMessage", "text", "And the docs?"),
            ("response_item", shell),
            ("response_item", {"type": "function_call_output", "output": "page"}),
            item("AgentMessage", "Text", "They agree."),
        )
    )
    assert said(store) == ["Use tabs.", "I will.", "And the docs?", "They agree."]
    assert [turn.tainted for turn in turns(store)] == [False, False, False, True]


def test_the_oldest_codex_files_have_no_events(captured, store):
    def message(role, words):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": words}]}

    context = message("user", "<environment_context>cwd</environment_context>")
    captured([{"id": "r0", "timestamp": TIME, "instructions": None}, context, message("user", "Use tabs.")])
    assert said(store) == ["Use tabs."]


def test_gemini_in_both_shapes_with_a_reply_that_grew(captured, memory, store, tmp_path):
    messages = [gemini("1", "user", "Use tabs."), gemini("2", "info", "Update ready"), gemini("3", "gemini", "I will")]
    assert capture(memory._workspace, dump(tmp_path / "chat.json", {**GEMINI, "messages": messages})).turns == 2
    later = [
        gemini("3", "gemini", "I will use tabs.", toolCalls=[{"name": "google_web_search", "args": {}}]),
        gemini("4", "user", [{"text": "A mistake."}]),
        {"$rewindTo": "4"},
        {"$set": {"lastUpdated": TIME}},
        gemini("5", "gemini", "The guide agrees."),
    ]
    assert captured([GEMINI, *messages, *later]) == 2
    assert captured([GEMINI, *messages, *later]) == 0
    assert said(store) == ["Use tabs.", "I will", "use tabs.", "The guide agrees."]
    assert [turn.tainted for turn in turns(store)] == [False, False, False, True]


def test_cursor(captured, store):
    prompt = "<timestamp>Tuesday, Jul 21, 2026, 3:05 PM (UTC+2)</timestamp>\n<user_query>\nUse tabs.\n</user_query>"
    captured(
        [
            {"role": "user", "message": {"content": [text(prompt)]}},
            {"role": "assistant", "message": {"content": [text("I will.\n\n[REDACTED]"), tool_use("Grep")]}},
            {"type": "turn_ended", "status": "success"},
        ]
    )
    assert said(store) == ["Use tabs.", "I will."]
    assert dates.moment_of(turns(store)[0].time) == dates.moment_of("2026-07-21T13:05:00+00:00")


def test_our_own_request_and_subagents_are_not_captured(captured, memory, store):
    captured(claude_code(*START))
    assert captured(claude_code(("user", memory.consolidate_prompt()), ("assistant", "{}"))) == 0
    assert captured(claude_code(("user", "Find the file", {"isSidechain": True}))) == 0
    assert captured(codex(event("user", "Find the file"), source={"subagent": "review"})) == 0
    assert captured([]) == 0
    assert len(landed(store)) == 1


def test_our_own_request_is_known_wherever_it_stands(captured, memory, store):
    captured(claude_code(*START))
    asked = [("user", f"Answer this.\n\n{memory.consolidate_prompt()}"), ("assistant", "{}")]
    assert captured(claude_code(*asked)) == 0
    captured(claude_code(*START, *asked, ("user", "Why say “You keep a person's long-term memory.”?")))
    assert len(said(store)) == 3 and said(store)[2].startswith("Why say")


def test_a_missing_or_unknown_file_is_an_error(captured, memory, tmp_path):
    with pytest.raises(MdmemError, match="no transcript"):
        capture(memory._workspace, tmp_path / "gone.jsonl")
    with pytest.raises(MdmemError, match="not a transcript"):
        captured([{"hello": 1}])


def test_no_store_is_made(project, home, tmp_path):
    with pytest.raises(MdmemError, match="no store"):
        capture(Memory.open(project)._workspace, jsonl(tmp_path / "live", claude_code(*START)))
    assert not (project / ".mdmem").exists() and not (home / "shared").exists()


def test_nothing_heavy_is_loaded(store, tmp_path):
    script = (
        "import sys, pathlib, mdmem; from mdmem.importers.capture import capture;"
        "print(capture(mdmem.Memory.open()._workspace, pathlib.Path(sys.argv[1])).turns,"
        "*{'dulwich', 'ijson', 'litellm', 'rich', 'typer'} & set(sys.modules))"
    )
    live = jsonl(tmp_path / "live", claude_code(*START))
    assert subprocess.run([sys.executable, "-c", script, live], capture_output=True, text=True).stdout == "2\n"
