"""The real command: JSON shapes, exit codes, streams, help and completion."""

import json
import os
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import mdmem as package
from mdmem.cli.app import app
from tests.helpers import SESSION, add, assert_sound, converse, mdmem, mdmem_json, plan, texts, write

RECALL = {"query", "tier", "weak", "tokens", "budget", "hits"}
HIT = {"path", "scope", "id", "lines", "date", "text", "score", "tier"}
NOTE = {"id", "type", "created", "source", "author", "confidence", "durability", "tags", "scope", "text", "path"}
COMMIT = {"commit", "scope", "time", "author", "summary"}


def test_the_package_exports_a_short_list_of_names():
    names = ["MdmemError", "Memory", "ModelError", "NotFound", "Refused", "StoreError", "UsageError"]
    assert sorted(package.__all__) == names
    assert all(hasattr(package, name) for name in names)


class TestJson:
    def test_remember_list_and_show(self, store):
        made = mdmem_json("remember", "-", "--type", "decision", "--tag", "money", "--pin", input="Use cents.\n")
        assert made.keys() >= {"id", "path", "status", "similar"}
        assert (made["status"], made["similar"]) == ("added", [])
        (note,) = mdmem_json("list")["notes"]
        assert note.keys() >= NOTE
        assert (note["text"], note["type"], note["tags"], note["pinned"]) == ("Use cents.", "decision", ["money"], True)
        assert mdmem_json("show", made["id"]).keys() >= NOTE | {"commit"}

    def test_recall_and_context(self, memory):
        made = memory.remember("Money is stored in cents.")
        found = mdmem_json("recall", "money", "--budget", 300)
        assert found.keys() >= RECALL
        assert found["hits"][0].keys() >= HIT
        assert (found["budget"], found["hits"][0]["path"], len(found["hits"][0]["lines"])) == (300, made.path, 2)
        context = mdmem_json("context")
        assert context.keys() >= {"text", "tokens", "recall"}
        assert context["recall"] is None
        assert mdmem_json("context", "money?")["recall"].keys() >= RECALL

    def test_forget_undo_and_log(self, memory, store):
        id = memory.remember("Use cents.").id
        made = mdmem_json("forget", id)["commits"] + mdmem_json("undo")["commits"]
        assert mdmem_json("log", "-n", 2)["commits"] == made[::-1]
        assert made[0].keys() >= COMMIT
        assert_sound(store)

    def test_review(self, memory):
        held = mdmem_json("remember", "The vendor ships walnut.", "--untrusted")
        assert held["status"] == "held"
        assert mdmem_json("review")["notes"][0].keys() >= NOTE | {"proposed"}
        assert mdmem_json("review", "--accept", held["id"])["notes"] == []

    def test_consolidate_with_an_outside_answer(self, store):
        converse(store, "Use cents.")
        assert "Use cents." in mdmem("consolidate", "--prompt").stdout
        done = mdmem_json("consolidate", "--apply", "-", input=plan(add("Invented."), add("Use cents.")))
        assert done["sessions"] == [SESSION]
        assert [op["status"] for op in done["ops"]] == ["rejected", "applied"]
        assert done["ops"][0].keys() >= {"op", "text", "id", "status", "reason"}

    def test_chat_and_then_one_cron_line(self, memory, model, tmp_path):
        model.say("Noted.")
        answer = mdmem_json("chat", "We store money in cents.")
        assert (answer["reply"], answer["model"]) == ("Noted.", "openai/scripted")
        assert answer["recall"].keys() >= RECALL
        model.say(plan(add("We store money in cents.")))
        assert mdmem_json("consolidate", "--all", cwd=tmp_path)["sessions"] == [answer["session"]]
        assert texts(memory.list()) == ["We store money in cents."]


class TestExitCodes:
    @pytest.mark.parametrize(
        ("code", "arguments"),
        [
            (0, "consolidate"),
            (1, "recall walnut"),
            (1, "show mem_nothing --json"),
            (1, "undo"),
            (2, "nonesuch"),
            (2, "list --type gossip"),
            (2, "consolidate --review"),
            (2, "consolidate --prompt --method nonesuch"),
            (2, "-C nowhere list"),
            (3, "remember -"),
            (3, "consolidate --apply README.md"),
            (3, "config budget lots"),
        ],
    )
    def test_with_no_result_only_stderr_speaks(self, store, code, arguments):
        done = mdmem(*arguments.split(), code=code)
        assert done.stdout == ""
        assert done.stderr

    def test_4_when_no_model_is_set(self, store):
        converse(store, "Use cents.")
        (line,) = mdmem("consolidate", "--all", code=4).stderr.splitlines()
        assert "mdmem config model" in line

    def test_4_when_the_model_fails(self, memory, store, model):
        converse(store, "Use cents.")
        model.otherwise = lambda _: "Quota used up, try after 17:00"
        done = mdmem("consolidate", code=4)
        assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
        assert memory.status().pending == (SESSION,)

    def test_5_when_the_store_is_too_new(self, store):
        write(store / "mdmem.yaml", "format: 2\n")
        assert "upgrade" in mdmem("remember", "Use cents.", code=5).stderr

    @pytest.mark.parametrize(("raised", "code"), [(ZeroDivisionError, 70), (KeyboardInterrupt, 130)])
    def test_a_bug_and_an_interrupt(self, monkeypatch, capsys, raised, code):
        from mdmem.cli import main

        def fail(*_, **__):
            raise raised

        monkeypatch.setattr(package.Memory, "list", fail)
        monkeypatch.setattr(sys, "argv", ["mdmem", "list"])
        with pytest.raises(SystemExit) as exited:
            main()
        assert exited.value.code == code
        assert "Traceback" not in capsys.readouterr().err


def test_a_notice_does_not_spoil_the_json(project):
    done = mdmem("remember", "Use cents.", "--json")
    assert json.loads(done.stdout)["status"] == "added"
    assert ".mdmem" in done.stderr


def test_bare_mdmem_shows_what_waits_wherever_it_is_started(memory, project, store, tmp_path):
    memory.remember("The vendor ships walnut.", untrusted=True)
    converse(store, "hello")
    shown = mdmem("-C", project, cwd=tmp_path).stdout
    assert "1 conversation pending" in shown
    assert "1 note held" in shown


def test_show_says_why_a_note_is_believed(memory, store):
    converse(store, "money goes in cents")
    done = memory.consolidate(plan=plan(add("Money is in cents.", "money goes in cents")))
    shown = mdmem("show", done.ops[0].id).stdout
    assert all(part in shown for part in ("money goes in cents", SESSION, "Test Person", done.commits[-1].commit[:7]))


def test_review_reports_what_it_did_before_a_wrong_id(memory):
    held = memory.remember("The vendor ships walnut.", untrusted=True)
    assert "Accept: The vendor" in mdmem("review", "--accept", held.id, "--reject", "nothing", code=1).stdout


def test_edit_opens_the_editor(memory, tmp_path, monkeypatch):
    script = "import pathlib, sys; f = pathlib.Path(sys.argv[1]); f.write_text(f.read_text().replace('cents', 'pence'))"
    monkeypatch.setenv("EDITOR", f"{sys.executable} {write(tmp_path / 'editor.py', script)}")
    mdmem("edit", memory.remember("Use cents.").id)
    assert texts(memory.list()) == ["Use pence."]


def test_init_makes_the_folder_that_it_is_given(tmp_path):
    assert mdmem_json("init", "desk", "--scaffold", "research")["status"] == "created"
    assert_sound(tmp_path / "desk/.mdmem")


def test_config_sets_and_unsets_and_keeps_comments(home):
    write(home / "config.yaml", "# mine\n")
    mdmem("config", "budget", "500")
    assert mdmem("config", "budget").stdout == "500\n"
    assert mdmem_json("config", "budget", "--unset") == {"budget": 1000}
    assert (home / "config.yaml").read_text() == "# mine\n"


@pytest.mark.parametrize("command", sorted(get_command(app).commands))
def test_help_has_an_example_for_each_command(command):
    shown = CliRunner().invoke(app, [command, "--help"], env={"NO_COLOR": "1"}).output
    assert f"mdmem {command}" in shown.partition("Example:")[2]


@pytest.mark.parametrize(
    ("typed", "offered"), [("rem", "remember"), ("show mem_", "mem_abc123"), ("show ab", "abc123")]
)
def test_the_shell_completes_commands_and_ids(store, typed, offered):
    write(store / "memory/one.md", "---\nid: mem_abc123\n---\nUse cents.\n")
    asking = {"_MDMEM_COMPLETE": "complete_bash", "COMP_WORDS": f"mdmem {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert mdmem(env=os.environ | asking).stdout.split() == [offered]
