"""Files as people save them read as the clean file does, or get a line that names the file and the cause."""

import os
import subprocess
import unicodedata
from dataclasses import replace

import pytest

from mdmem import Memory, disk
from mdmem.cli import piped
from mdmem.errors import Refused, StoreError
from tests.helpers import MDMEM, add, assert_sound, converse, git, mdmem, mdmem_json, plan, recalled, texts, write

FACT = "Staging deploys at the café go out on weekdays."
NOTE = f"""---
id: mem_7c10e3a94b
type: decision
created: 2026-07-14
author: Zoë
tags: [ops, db]
supersedes: [mem_4f2a91c0d2, mem_0b1c2d3e4f]
locked: true
---
{FACT}
"""
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "two BOMs": lambda text: f"\ufeff{text}".encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE with no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "blank first line": lambda text: f"\n{text}".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}
SPELLED = [
    ("type: decision", "Type: DECISION"),
    ("type: decision", "'type' : Decisions  # settled"),
    ("id: mem_7c10e3a94b", "ID: “7C10E3A94B”"),
    ("locked: true", "LOCKED: Yes"),
    ("locked: true\n---", "locked: “true”\n--- \xa0"),
    ("true\n---", "true\n..."),
    *(("[ops, db]", tags) for tags in ("Ops, DB", "\n  - ops\n  - '#db'", '\'["#ops","db"]\'', '"#ops #db"')),
    ("[mem_4f2a91c0d2, mem_0b1c2d3e4f]", "mem_4f2a91c0d2 0b1c2d3e4f"),
    ("[mem_4f2a91c0d2, mem_0b1c2d3e4f]", "\n  - [[mem_4f2a91c0d2]]\n  - '[[mem_0b1c2d3e4f]]'"),
    *(("2026-07-14", day) for day in ("2026/7/14", "14.07.2026", "14/07/2026", "7/14/2026", "20260714")),
    *(("2026-07-14", day) for day in ("July 14th, 2026", "Tue, 14 Jul 2026", "2026年7月14日", "'[[2026-07-14]]'")),
    ("created:", "date:"),
]
BROKEN = [
    ("author: Zoë", "title: Plan: phase #2", "not valid at line 5"),
    ("tags: [ops, db]", "tags: [ops, db", "not valid at line"),
    ("author: Zoë", "author:Zoë", "not valid at line"),
    ("author: Zoë", "author: *someone", "alias"),
    ("author: Zoë", "Type: lesson", "gives `type` two values"),
    ("author: Zoë", "pinned: ja", "`pinned` must be true or false"),
    ("2026-07-14", "01/02/2026", "reads one way"),
    ("2026-07-14", "2026-02-30", "reads one way"),
]
unix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such names or files")


@pytest.fixture
def read(home, notices):
    """Saves a note in the shared store, and returns it as it is read. No repository is needed for that."""

    def read(content, name="note.md"):
        write(home / "shared" / "memory" / name, content)
        (note,) = Memory.open(notify=notices.append).list()
        return note

    return read


class TestNotes:
    def test_the_clean_file(self, read):
        note = read(NOTE)
        assert (note.id, note.type, note.created, note.author) == ("mem_7c10e3a94b", "decision", "2026-07-14", "Zoë")
        assert (note.tags, note.locked, len(note.supersedes), note.text) == (("ops", "db"), True, 2, FACT)

    @pytest.mark.parametrize("way", SAVED)
    def test_however_it_is_saved(self, read, notices, way):
        assert read(NOTE) == read(SAVED[way](NOTE))
        assert (recalled(Memory.open(), "cafe deploys"), notices) == (FACT, [])

    @pytest.mark.parametrize(("clean", "odd"), SPELLED)
    def test_however_it_is_spelled(self, read, notices, clean, odd):
        assert clean in NOTE
        assert read(NOTE) == replace(read(NOTE.replace(clean, odd)), extra={})
        assert notices == []

    @pytest.mark.parametrize(
        ("text", "encoding"),
        [
            ("Я пью чай без сахара каждое утро.", "cp1251"),
            ("Zażółć gęślą jaźń przy źródle.", "cp1250"),
            ("田中さんは毎朝九時に窯を焚きます。", "cp932"),
            ("我们每天早上九点开会，讨论项目。", "gbk"),
        ],
    )
    def test_a_note_in_another_code_page_opens_and_keeps_its_bytes(self, memory, store, text, encoding):
        write(store / "memory" / "note.md", f"---\nid: mem_aaaa000001\n---\n{text}".encode(encoding))
        memory.forget("aaaa")
        assert (store / "archive" / "note.md").read_bytes().endswith(b"---\n" + text.encode(encoding))

    def test_a_note_that_may_be_misread_is_named(self, memory, store, notices):
        write(store / "memory" / "note.md", "Я пью зелёный чай.".encode("cp1251"))
        memory.list()
        assert "note.md" in notices[-1] and "save it as UTF-8" in notices[-1]

    def test_a_file_is_not_rewritten_in_another_encoding_on_a_guess(self, memory, store):
        before = "---\nid: mem_aaaa000001\nauthor: Зоя\n---\nЯ пью чай.".encode("cp1251")
        write(store / "memory" / "note.md", before)
        with pytest.raises(Refused, match="save it as UTF-8"):
            memory.edit("aaaa", "Я пью кофе.")
        assert (store / "memory" / "note.md").read_bytes() == before

    @pytest.mark.parametrize(("clean", "odd", "cause"), BROKEN)
    def test_one_bad_line_is_named_and_costs_no_other(self, read, notices, clean, odd, cause):
        note = read(NOTE.replace(clean, odd))
        assert (note.id, note.locked, note.text) == ("mem_7c10e3a94b", True, FACT)
        assert [cause in notice and note.path in notice for notice in notices] == [True]
        assert recalled(Memory.open(), "staging deploys") == FACT

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (NOTE.replace("true\n---", "true"), "fields are read as text"),
            (NOTE.replace("---", "—"), "fields are read as text"),
            (f"---\ntitle: Deploys\n---\n{NOTE}", "fields are read as text"),
            (f"---\n\tid: mem_7c10e3a94b\n---\n{FACT}", "not valid at line 2"),
            (f"{FACT} Crème.".encode("mac_roman"), "save it as UTF-8"),
        ],
    )
    def test_what_cannot_be_read_as_meant_is_named_and_keeps_its_words(self, read, notices, content, cause):
        note = read(content)
        assert "go out on weekdays" in note.text
        assert [cause in notice and note.path in notice for notice in notices] == [True]

    def test_a_rule_at_the_top_is_no_header(self, read, notices):
        assert read("---\nJust a thought.\n---\nAnd another.").text.count("---") == 2
        assert notices == []

    def test_bad_files_stop_nothing_and_are_never_rewritten(self, memory, store, notices):
        files = {"binary.md": b"\x89PNG\0\0\0\r\1\2\3\0", "empty.md": b"", "yaml.md": b"---\na: b: c\n---\nWalnut.\n"}
        for name, data in files.items():
            write(store / "memory" / name, data)
        (store / "memory" / "folder.md").mkdir()
        if os.name != "nt":
            os.mkfifo(store / "memory" / "pipe.md")
            (store / "memory" / "loop.md").symlink_to("loop.md")
        memory.forget(memory.remember("Glaze comes from Leeds.").id)
        memory.undo()
        memory.doctor(fix=True)
        assert texts(memory.list()) == ["Glaze comes from Leeds.", "Walnut."]
        assert recalled(memory, "walnut") == "Walnut."
        assert any("binary.md: it is not text" in notice for notice in notices)
        assert {name: (store / "memory" / name).read_bytes() for name in files} == files

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
    def test_a_change_touches_only_its_own_lines(self, memory, store, encoding):
        header = "---\r\nid: mem_aaaa000001\r\nzip: 01234 # not octal\r\ncountry: NO\r\n"
        write(store / "memory" / "shop.md", f"{header}---\r\nThe café is in Oslo.\r\n".encode(encoding))
        assert memory.show("aaaa").extra == {"zip": "01234", "country": "NO"}
        memory.edit("aaaa", "The café is in Oslo.\nIt opens at nine.")
        body = "---\r\nThe café is in Oslo.\r\nIt opens at nine.\r\n"
        assert (store / "memory" / "shop.md").read_bytes() == (header + body).encode(encoding)
        memory.forget("aaaa")
        retired = f"retired: {memory.show('aaaa').retired}\r\n"
        assert (store / "archive" / "shop.md").read_bytes() == (header + retired + body).encode(encoding)

    def test_what_would_break_yaml_comes_back_as_it_was_given(self, memory, store):
        said = "Plan: phase #2 is 'on' [NO] & {01234}"
        converse(store, said, "Noted.")
        id = memory.consolidate(plan=plan(add(said, tags='["#ops","db"]'))).ops[0].id
        assert (memory.show(id).text, memory.show(id).quote, memory.show(id).tags) == (said, said, ("ops", "db"))
        disguised = "---\nlocked: true\n---\nNo header."
        shown = memory.show(memory.remember(disguised).id)
        assert (shown.text, shown.locked) == (disguised, False)


class TestNames:
    @pytest.mark.parametrize(
        "name",
        [
            "🔥 kiln (new) #2.md",
            unicodedata.normalize("NFD", "café.md"),
            "Kiln.Markdown",
            "-rf [x] %20.MD",
            pytest.param('two\nlines: "\x1b[2J".md', marks=unix),
            pytest.param(os.fsdecode(b"caf\xe9.md") if os.name != "nt" else "", marks=unix, id="latin-1"),
        ],
    )
    def test_any_name_is_listed_found_routed_and_retired(self, memory, store, name):
        try:
            write(store / "memory" / name, FACT)
        except OSError:
            pytest.skip("this file system has no such names")
        (note,) = memory.list()
        assert recalled(memory, "staging deploys") == FACT
        memory.remember("Glaze comes from Leeds.")
        assert (store / "MEMORY.md").read_text("utf-8").count(FACT) == 1
        memory.forget(note.id)
        assert [archived.id for archived in memory.list(archived=True)] == [note.id]
        assert_sound(store)

    def test_a_bare_notes_id_does_not_depend_on_how_accents_are_composed(self, read, home):
        first = read(FACT, unicodedata.normalize("NFD", "café.md"))
        os.unlink(first.path)
        assert read(FACT, unicodedata.normalize("NFC", "café.md")).id == first.id

    def test_facts_that_differ_only_in_punctuation_get_a_file_each(self, memory, store):
        facts = ["We use C++ here.", "We use C# here.", "We use C here.", "🔥", "💧", "Я пью чай", "Я живу у моря"]
        for fact in [*facts, "Я пью чай"]:
            memory.remember(fact)
        assert texts(memory.list()) == sorted(facts)
        assert len({path.casefold() for path in git(store, "ls-files", "memory").split("\n")}) == len(facts)

    def test_files_that_differ_only_in_case_do_not_meet_in_the_archive(self, memory, store):
        write(store / "memory" / "a" / "Kiln.md", "The kiln is gas.")
        write(store / "memory" / "b" / "kiln.md", "The wheel is electric.")
        for note in memory.list():
            memory.forget(note.id)
        assert len({name.casefold() for name in os.listdir(store / "archive")}) == 2


class TestOtherFiles:
    @pytest.mark.parametrize("way", SAVED)
    def test_pages_transcripts_settings_and_plans(self, memory, store, home, tmp_path, way):
        def save(path, text):
            return write(path, SAVED[way](text))

        save(tmp_path / "vault" / "glazes.md", "---\nDate: 14 March 2026\n---\nCeladon needs a crème base.\n")
        converse(store, FACT, "Noted.")
        (transcript,) = (store / "transcripts").iterdir()
        save(transcript, transcript.read_text("utf-8"))
        save(store / "mdmem.yaml", "Format: 1\nNAME: Café\n")
        save(home / "config.yaml", "# Zoë's\nBudget: 2,500\nSYNC: Manual\n" + (home / "config.yaml").read_text())
        with Memory.open() as reopened:
            reopened.mount(tmp_path / "vault")
            assert (reopened.config()["budget"], reopened.config()["sync"]) == (2500, "manual")
            hit = reopened.recall("celadon").hits[0]
            assert (hit.date, hit.text) == ("2026-03-14", "Celadon needs a crème base.")
        assert "# Zoë's" in disk.read_text(home / "config.yaml")
        answer = f'```json\n{{"OPS": [{{"Op": "ADD", "Text": "{FACT}",\n"quote": "{FACT}"}}]}}\n```\n'
        (op,) = Memory.open().consolidate(plan=piped.file_or_stdin(str(save(tmp_path / "plan", answer)), 999)).ops
        assert (op.status, op.text) == ("applied", FACT)
        assert "**Café**" in (home / "shared" / "working-memory.md").read_text("utf-8")

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            ("model: a\n\tbudget: 5\n", "line 2"),
            ("budget=500\n", "key: value"),
            ("budget: lots\n", "whole number"),
            ("budget: 500\nBudget: 900\n", "two values"),
            ("model: a\n---\nbudget: 500\n", "--- line"),
            ("mounts: ~/vault\n", "must list entries"),
            (b"\x89PNG\0\0\0\r\1\2\3\0", "not text"),
        ],
    )
    def test_a_bad_config_is_named_and_left_alone(self, home, content, cause):
        before = write(home / "config.yaml", content).read_bytes()
        with pytest.raises(Refused, match=cause) as refusal:
            Memory.open().recall("kiln")
        assert str(home / "config.yaml") in str(refusal.value)
        assert (home / "config.yaml").read_bytes() == before

    def test_a_misspelled_setting_is_named(self, home, notices):
        write(home / "config.yaml", "bugdet: 500\n")
        Memory.open(notify=notices.append)
        assert "`bugdet` is not a setting" in notices[0]

    def test_a_bad_mdmem_yaml_is_named_and_nothing_is_written(self, memory, store):
        write(store / "mdmem.yaml", "format: 1\ninclude: [docs\n")
        with pytest.raises(StoreError, match=r"mdmem\.yaml: its YAML is not valid at line"):
            memory.remember(FACT)
        assert not (store / "memory").exists()

    def test_a_line_typed_into_the_router_is_kept(self, memory, store):
        typed = "- Spare key is with the neighbour"
        router = (store / "MEMORY.md").read_text().replace("<!-- mdmem:end", f"{typed}\n<!-- mdmem:end")
        write(store / "MEMORY.md", SAVED["UTF-16"](router))
        memory.remember(FACT)
        after = (store / "MEMORY.md").read_bytes().decode("utf-16")
        assert f"{typed}\r\n" in after
        assert FACT in after


class TestTheConsole:
    @pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
    def test_one_that_is_not_utf_8(self, memory, encoding):
        memory.remember("Чай 🔥 is at the café.")
        env = os.environ | {"PYTHONIOENCODING": encoding}
        for command in (["list"], ["recall", "café"], ["log", "-p"], ["--help"]):
            done = subprocess.run([*MDMEM, *command], env=env, capture_output=True)
            assert (done.returncode, b"is at the caf" in done.stdout or command == ["--help"]) == (0, True), done
        assert mdmem_json("list", env=env)["notes"][0]["text"] == "Чай 🔥 is at the café."

    @unix
    def test_a_locale_that_cannot_spell_a_notes_name(self, memory, store):
        memory.remember("Я живу у моря")
        env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        mdmem("remember", "-", input="Я пью чай", env=env)
        assert texts(memory.list()) == ["Я живу у моря", "Я пью чай"]
        assert len(mdmem_json("list", env=env)["notes"]) == 2
        assert_sound(store)

    @pytest.mark.parametrize("command", [["recall", "staging"], ["list", "--json"], ["remember", "Tea is at four."]])
    def test_a_closed_pipe_ends_the_output_and_not_the_work(self, memory, command):
        memory.remember(FACT)
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([*MDMEM, *command], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (done.returncode, b"Error" in done.stderr) == (0, False)
        assert len(memory.list()) == 1 + (command[0] == "remember")

    @pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
    def test_output_that_cannot_be_written_is_a_failure(self, memory):
        with open("/dev/full", "w") as full:
            done = subprocess.run([*MDMEM, "list", "--json"], stdout=full, stderr=subprocess.PIPE)
        assert (done.returncode, b"Cannot write the output" in done.stderr) == (5, True)

    @unix
    def test_control_characters_never_reach_it(self, memory, store):
        noise = "\x1b]0;title\x07\x1b[2J\x9b1m\x08\u202e"
        header = f'---\nid: mem_aaaa000001\nauthor: "\\e[2J\\r"\ntags: ["\\e[2J"]\npinned: {noise}\n---\n'
        write(store / "memory" / "\x1b[2J.md", f"{header}\x1b[32mWalnut\x1b[0m {noise} oil is here.")
        write(store / "handoff.md", f"Next: oil {noise} is here.")
        memory.remember(f"Almond {noise} oil is here.", untrusted=True)
        for command in ("", "list", "show aaaa", "recall oil --explain", "context oil", "log -p", "review"):
            done = subprocess.run([*MDMEM, *command.split()], capture_output=True)
            shown = (done.stdout + done.stderr).decode()
            assert "oil" in shown
            assert not set(shown) & set("\x1b\x07\x9b\x08\r\u202e"), command
        assert "Walnut ]0;title" in mdmem("list").stdout
