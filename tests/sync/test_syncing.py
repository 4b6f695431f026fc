"""Many machines, one memory: `sync` through a bare repository."""

import os
import random
import subprocess
import sys
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest

from mdmem import Memory
from mdmem.errors import ModelError, Refused, StoreError
from mdmem.store import remote as remotes
from mdmem.sync import syncing
from mdmem.sync.reconcile import Versions, reconcile
from tests.helpers import SESSION, add, assert_sound, converse, git, mdmem, mdmem_json, plan, recalled, write
from tests.machines import Machine, bare
from tests.traces import traces

KILN, GLAZE, CLAY = "The kiln fires at nine.", "Glaze comes from Leeds.", "Clay is ordered monthly."
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
posix = pytest.mark.skipif(os.name == "nt", reason="uses a shell script")


@pytest.fixture
def remote(tmp_path):
    return bare(tmp_path / "remote.git")


@pytest.fixture
def desk(tmp_path, remote):
    machine = Machine(tmp_path / "desk")
    machine.sync(str(remote))
    return machine


@pytest.fixture
def laptop(tmp_path, remote, desk):
    machine = Machine(tmp_path / "laptop")
    machine.sync(str(remote))
    desk.sync()
    return machine


def converge(*machines):
    """Returns all that was flagged on the way."""
    flagged = [line for machine in [*machines, *machines[:-1]] for done in machine.sync() for line in done.flagged]
    assert len({machine.head for machine in machines}) == 1
    assert_sound(*(machine.store for machine in machines))
    assert not [file for file in machines[0].store.rglob("*.md") if b"<<<<<<<" in file.read_bytes()]
    return flagged


def learn(machine, fact, session=SESSION, time="2026-07-02T16:40:00+01:00", **summary):
    converse(machine.store, fact, "Noted.", session=session, time=time)
    return machine.consolidate(plan=plan(add(fact), session=session, summary=summary))


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


class TestSettingUp:
    def test_nothing_leaves_until_it_is_asked_for(self, memory, project, remote):
        git(project, "remote", "add", "origin", remote)
        memory.config("sync", "auto")
        converse(project / ".mdmem", KILN, "Noted.")
        memory.consolidate(plan=plan(add(KILN)))
        assert "No remote is set" in mdmem("sync").stderr
        assert git(remote, "for-each-ref") == ""

    def test_the_projects_own_remote_carries_it_and_a_clone_is_offered_it(self, memory, project, remote, tmp_path):
        git(project, "remote", "add", "origin", remote)
        git(project, "push", "-q", "origin", "main")
        before = git(project, "for-each-ref"), git(remote, "rev-parse", "main")
        converse(project / ".mdmem", "This stays on this machine.", "Yes.")
        memory.remember(KILN)
        first = mdmem("sync", "--remote", "origin")
        assert all(word in first.stderr for word in ("quoted", "summaries", "public", "no transcripts"))
        assert "sent 2" in first.stdout
        again = mdmem("sync")
        assert (again.stderr, "up to date" in again.stdout) == ("", True)
        assert git(remote, "branch", "--format=%(refname:short)").split() == ["main", "mdmem"]
        assert (git(project, "for-each-ref"), git(remote, "rev-parse", "main")) == before
        assert not traces("stays on this machine", remote)

        git(tmp_path, "clone", "-q", remote, "clone")
        clone = Machine(tmp_path / "other", tmp_path / "clone")
        options = {"cwd": clone.project, "env": os.environ | clone.env}
        assert "mdmem sync --remote origin" in mdmem("init", **options).stderr
        assert clone.facts == []
        (done,) = mdmem_json("sync", "--remote", "origin", **options)["stores"]
        assert (done["scope"], done["remote"], done["flagged"]) == ("project", str(remote), [])
        assert clone.facts == [KILN]
        assert clone.init().remote is None
        assert git(clone.project, "status", "--porcelain") == ""

    def test_saying_no_merges_nothing_and_sends_nothing(self, desk, remote, tmp_path):
        desk.remember(KILN)
        desk.sync()
        laptop = Machine(tmp_path / "laptop")
        laptop.remember(GLAZE)
        with pytest.raises(Refused, match="not saved"):
            laptop.sync(str(remote), confirm=lambda warning: False)
        assert (laptop.facts, laptop.sync(), traces("Leeds", remote)) == ([GLAZE], [], [])

    def test_a_second_project_is_warned_off_the_same_remote(self, desk, remote, tmp_path):
        blog = Machine(tmp_path / "desk", Machine(tmp_path / "elsewhere").project)
        warnings = []
        with pytest.raises(Refused):
            blog.sync(str(remote), confirm=warnings.append)
        assert f"{desk.project} syncs there already" in warnings[0]

    def test_the_shared_store_travels_by_itself(self, desk, laptop, tmp_path):
        personal = bare(tmp_path / "personal.git")
        desk.remember("Write British English.", scope="shared")
        converge(desk, laptop)
        assert laptop.facts == []
        for machine in (desk, laptop):
            machine.sync(str(personal), shared=True)
        assert laptop.facts == ["Write British English."]
        assert [done.scope for done in laptop.sync()] == ["project", "shared"]
        assert [done.scope for done in laptop.sync(shared=True)] == ["shared"]

    @pytest.mark.parametrize("url", ["--upload-pack=x", "ext::x", "https://ann:" + "s3cretpw@example.invalid/m.git"])
    def test_an_option_a_command_or_a_password_is_no_remote(self, memory, home, url, monkeypatch):
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
        with pytest.raises(Refused):
            memory.sync(url)
        assert "remotes" not in (home / "config.yaml").read_text()

    def test_a_remote_that_is_not_there_is_not_remembered(self, memory):
        assert "Check the address" in mdmem("sync", "--remote", "orign", code=4).stderr
        assert memory.sync() == []

    def test_a_branch_of_code_is_not_merged(self, memory, project, remote):
        git(project, "push", "-q", remote, "main")
        with pytest.raises(Refused, match="not an mdmem store"):
            memory.sync(str(remote), shared=True)
        assert git(remote, "rev-parse", "main") == git(project, "rev-parse", "main")

    def test_removing_the_remote_stops_syncing(self, desk, remote):
        desk.sync(remove=True)
        desk.remember(KILN)
        assert (desk.sync(), traces("kiln", remote)) == ([], [])

    def test_one_dead_remote_does_not_stop_the_others(self, desk, remote, tmp_path):
        blog, other = Machine(tmp_path / "desk", Machine(tmp_path / "elsewhere").project), bare(tmp_path / "blog.git")
        blog.sync(str(other))
        blog.remember(GLAZE)
        remote.rename(tmp_path / "gone")
        with pytest.raises(ModelError, match="Cannot fetch") as failure:
            desk.sync(all=True)
        assert [done.sent for done in failure.value.partial] == [1]
        assert traces("Leeds", other)

    @posix
    def test_the_persons_own_ssh_is_used(self, memory, remote, tmp_path):
        ssh = script(tmp_path / "my-ssh", f'echo "$1" >> {tmp_path}/hosts; exec sh -c "$2"')
        git(tmp_path, "config", "--global", "core.sshCommand", ssh)
        git(tmp_path, "config", "--global", "ssh.variant", "simple")
        memory.remember(KILN)
        memory.sync(f"ann@pottery.invalid:{remote}")
        assert set((tmp_path / "hosts").read_text().split()) == {"ann@pottery.invalid"}
        assert traces("kiln", remote)

    @posix
    def test_the_persons_credential_helper_is_asked(self, memory, tmp_path, monkeypatch):
        offered = []

        class Doorman(BaseHTTPRequestHandler):
            def do_GET(self):
                offered.append(self.headers["Authorization"])
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="memory"')
                self.end_headers()

        helper = script(tmp_path / "helper", "echo username=ann; echo password=test")
        git(tmp_path, "config", "--global", "credential.helper", helper)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with HTTPServer(("127.0.0.1", 0), Doorman) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            with pytest.raises(ModelError, match="Authentication failed"):
                memory.sync(f"http://127.0.0.1:{server.server_port}/memory.git")
            server.shutdown()
        assert f"Basic {b64encode(b'ann:test').decode()}" in offered

    @posix
    def test_on_a_terminal_init_offers_to_join_and_says_what_would_leave(self, desk, remote, tmp_path):
        from tests.terminal import Terminal

        desk.remember(KILN)
        desk.sync()
        git(desk.project, "push", "-q", remote, "main")
        git(tmp_path, "clone", "-q", remote, "clone")
        with Terminal("init", tmp_path / "clone") as terminal:
            terminal.answer("Join it now?", "y")
            terminal.answer("Go ahead?", "y")
            assert "received" in terminal.finish()
            assert "public" in terminal.text
        assert KILN in mdmem("list", cwd=tmp_path / "clone").stdout

    def test_with_no_git_program_it_says_so(self, desk, monkeypatch, tmp_path):
        monkeypatch.setenv("PATH", str(tmp_path / "empty"))
        with pytest.raises(ModelError, match="Install git"):
            desk.sync()

    def test_a_store_that_git_clean_took_comes_back_and_syncs(self, desk, laptop):
        desk.remember(KILN)
        git(desk.project, "clean", "-ffdxq")
        converge(desk, laptop)
        assert laptop.facts == [KILN]


class TestMerging:
    def test_three_clones_converge(self, remote, tmp_path):
        machines = [Machine(tmp_path / name) for name in ("desk", "laptop", "server")]
        chance, written, retired = random.Random(4), set(), set()
        for number in range(45):
            machine, fact = machines[number] if number < 3 else chance.choice(machines), f"Shelf {number} holds bowls."
            action = chance.choice(["add", "add", "replace", "forget", "sync", "sync"]) if number > 2 else "add"
            old = chance.choice(sorted(machine.list(), key=lambda note: note.text) or [None])
            if action == "sync":
                machine.sync(str(remote))
            elif action == "forget" and old:
                machine.forget(old.id)
            else:
                machine.remember(fact, supersedes=old.id if old and action == "replace" else None)
                written.add(fact)
            retired |= {old.text} if old and action in ("forget", "replace") else set()
        for machine in machines:
            machine.sync(str(remote))
        converge(*machines)
        for machine in machines:
            assert machine.facts == sorted(written - retired)
            assert {note.text for note in machine.list(archived=True)} == retired
            assert machine.read("MEMORY.md").count("- [") == len(written - retired)
            assert machine.copies == []
            assert [(done.received, done.sent) for done in machine.sync()] == [(0, 0)]

    def test_an_untouched_scaffold_yields_to_the_store_that_it_joins(self, remote, tmp_path):
        desk, laptop = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")
        desk.init(scaffold="research")
        desk.change("handoff.md", "## Do not touch\n", "## Do not touch\n\n- The raw data.\n")
        desk.sync(str(remote))
        before = git(desk.store, "rev-parse", "HEAD^{tree}")
        laptop.init()
        laptop.sync(str(remote))
        assert git(laptop.store, "rev-parse", "HEAD^{tree}") == before

    def test_scaffold_files_edited_before_joining_are_merged(self, remote, tmp_path):
        desk, laptop = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")
        for machine, heading in ((desk, "## Hot\n"), (laptop, "## Archived\n")):
            machine.init()
            machine.change("working-memory.md", heading, f"{heading}- Work on the {machine.home.parent.name}.\n")
            machine.sync(str(remote))
        assert converge(desk, laptop) == []
        assert all(f"Work on the {name}" in desk.read("working-memory.md") for name in ("desk", "laptop"))

    def test_generated_text_is_regenerated_and_typed_lines_stay(self, desk, laptop):
        desk.remember(KILN)
        laptop.remember(GLAZE)
        laptop.change("MEMORY.md", "<!-- mdmem:end -->", "- Spare key is with the neighbour\n<!-- mdmem:end -->")
        git(laptop.store, "commit", "-qam", "By hand")
        assert converge(desk, laptop) == []
        assert [desk.read("MEMORY.md").count(words) for words in (KILN, GLAZE, "Spare key", "mdmem:end")] == [1] * 4

    def test_the_handoff_has_both_open_steps_and_working_memory_has_both_projects(self, desk, laptop, tmp_path):
        personal = bare(tmp_path / "personal.git")
        write(laptop.store / "mdmem.yaml", laptop.read("mdmem.yaml") + "name: studio\n")
        learn(laptop, GLAZE, "2026-07-03-0900-bbbb", "2026-07-03T09:00:00+01:00", next="Order glaze from Leeds")
        learn(desk, KILN, next="Fire the kiln at nine")
        for machine in (laptop, desk):
            machine.sync(str(personal), shared=True)
        assert converge(laptop, desk) == []
        assert "Order glaze" in desk.read("handoff.md")
        assert f"Fire the kiln at nine (from {SESSION})" in desk.read("handoff.md")
        assert "Fire the kiln" in laptop.read(f"sessions/{SESSION}.md")
        assert all(f"**{name}**" in (laptop.shared / "working-memory.md").read_text() for name in ("shop", "studio"))

    def test_a_hand_edit_between_the_markers_is_not_lost(self, desk, laptop):
        learn(desk, KILN, next="Fire the kiln at nine")
        converge(desk, laptop)
        desk.change("handoff.md", "Fire the kiln at nine", "Ask Sam first")
        laptop.change("handoff.md", "## Do not touch\n", "## Do not touch\n\n- The old wheel.\n")
        assert converge(desk, laptop) == []
        assert all(words in desk.read("handoff.md") for words in ("Ask Sam first", "The old wheel"))
        desk.change("handoff.md", "Ask Sam first", "Ask Bo")
        laptop.change("handoff.md", "Ask Sam first", "Ask Cy")
        converge(desk, laptop)
        assert ("Ask Cy" in desk.read("handoff.md"), "Ask Bo" in desk.copies[0].read_text()) == (True, True)

    @pytest.mark.parametrize("archiver_first", [True, False])
    def test_archived_beats_live_and_a_rewording_is_kept(self, desk, laptop, archiver_first):
        id = desk.remember(KILN).id
        converge(desk, laptop)
        desk.forget(id)
        laptop.edit(id, "The kiln fires at ten.")
        (flagged,) = converge(*((desk, laptop) if archiver_first else (laptop, desk)))
        assert desk.facts == []
        assert desk.copies[0].name in flagged
        assert "fires at ten" in desk.copies[0].read_text()
        assert recalled(desk, "kiln") == ""

    def test_archived_beats_live_between_histories_that_share_no_commit(self, desk, remote, tmp_path):
        laptop = Machine(tmp_path / "laptop")
        laptop.init()
        for machine in (desk, laptop):
            write(machine.store / "memory" / "kiln.md", KILN)
        desk.forget(desk.list()[0].id)
        desk.sync()
        laptop.sync(str(remote))
        assert (laptop.facts, laptop.copies, len(laptop.list(archived=True))) == ([], [], 1)

    def test_two_successors_are_both_kept_and_flagged(self, desk, laptop):
        old = desk.remember("Standup is at 9.").id
        converge(desk, laptop)
        ids = [
            machine.remember(f"Standup is at {hour}.", supersedes=old).id
            for machine, hour in ((desk, 10), (laptop, 11))
        ]
        flagged = converge(desk, laptop)
        assert desk.facts == ["Standup is at 10.", "Standup is at 11."]
        assert all(id in flagged[0] for id in [old, *ids])
        assert desk.copies == []
        desk.forget(ids[0])
        assert converge(desk, laptop) == []

    def test_a_page_changed_in_two_places_is_merged_in_its_own_encoding(self, desk, laptop):
        page = "# Café\r\n\r\none\r\n\r\ntwo\r\n\r\nthree\r\n"
        write(desk.store / "context" / "plan.md", page.encode("utf-16"))
        converge(desk, laptop)
        write(desk.store / "context" / "plan.md", page.replace("one", "ONE").encode("utf-16"))
        write(laptop.store / "context" / "plan.md", page.replace("three", "THREE").encode("utf-16"))
        assert converge(desk, laptop) == []
        merged = page.replace("one", "ONE").replace("three", "THREE")
        assert (desk.store / "context" / "plan.md").read_bytes() == merged.encode("utf-16")

    @pytest.mark.parametrize(("name", "end"), [("plan.md", b"\n"), ("photo.png", b"\0\1\0\0\2"), ("n" * 240, b"")])
    def test_the_same_lines_changed_are_kept_twice(self, desk, laptop, name, end):
        write(desk.store / "context" / name, b"Fire on Monday" + end)
        converge(desk, laptop)
        write(desk.store / "context" / name, b"Fire on Tuesday" + end)
        write(laptop.store / "context" / name, b"Fire on Friday" + end)
        (flagged,) = converge(desk, laptop)
        assert (desk.store / "context" / name).read_bytes() == b"Fire on Friday" + end
        assert [copy.read_bytes() for copy in desk.copies] == [b"Fire on Tuesday" + end]
        assert desk.copies[0].name in flagged

    def test_an_edit_outlives_a_deletion_and_a_file_and_folder_of_one_name_are_both_kept(self, desk, laptop):
        write(desk.store / "context" / "plan.md", "Fire on Monday\n")
        converge(desk, laptop)
        (desk.store / "context" / "plan.md").unlink()
        write(laptop.store / "context" / "plan.md", "Fire on Friday\n")
        write(desk.store / "context" / "glazes" / "celadon.md", "Green\n")
        write(laptop.store / "context" / "glazes", "A list\n")
        desk.sync()
        converge(laptop, desk)
        assert desk.read("context/plan.md") == "Fire on Friday\n"
        assert sorted(copy.read_text() for copy in desk.copies) == ["A list\n", "Green\n"]

    def test_a_file_that_cannot_be_committed_stops_a_sync_that_would_change_it(self, desk, laptop, remote):
        page = "Deploy by hand.\n\none\n\ntwo\n"
        write(desk.store / "context" / "deploy.md", page)
        id = desk.remember(KILN).id
        converge(desk, laptop)
        desk.change("context/deploy.md", "by hand", "by script")
        desk.forget(id)
        desk.sync()
        for file in (laptop.store / "context" / "deploy.md", *laptop.store.glob("memory/*/*.md")):
            write(file, f"{file.read_text()}{TOKEN}\n")
        write(laptop.store / "memory" / "glaze.md", GLAZE)
        for file in (*laptop.store.glob("memory/*/*.md"), laptop.store / "context" / "deploy.md"):
            with pytest.raises(Refused, match=f"{file.name}, and here it holds a secret"):
                laptop.sync()
            assert TOKEN in file.read_text()
            write(file, file.read_text().replace(f"{TOKEN}\n", "" if "kiln" in file.name else "three\n"))
        assert converge(laptop, desk) == []
        assert desk.read("context/deploy.md") == page.replace("by hand", "by script") + "three\n"
        assert (desk.facts, traces(TOKEN, remote)) == ([GLAZE], [])

    def test_a_token_in_a_binary_file_does_not_leave(self, desk, remote):
        write(desk.store / "context" / "dump.sqlite", b"\0\1" + TOKEN.encode() + b"\0\0\2")
        write(desk.store / "context" / "photo.png", random.Random(1).randbytes(200_000))
        desk.sync()
        assert desk.said("dump.sqlite: it holds a secret")
        assert (traces(TOKEN, remote), git(desk.store, "ls-files", "context")) == ([], "context/photo.png")

    def test_cards_and_an_agents_lines_from_both_machines_are_kept(self, desk, laptop):
        def claude(machine):
            with mock.patch.dict(os.environ, machine.env):
                return Memory.open(machine.project, agent="claude")

        def lines():
            return sorted(line for line in desk.read("agents/claude/memory.md").split("\n") if line[:2] == "- ")

        ids = []
        for machine, card, fact in ((desk, "Book the dentist", KILN), (laptop, "Order printer toner", GLAZE)):
            machine.add_card(card)
            ids.append(claude(machine).remember(fact, own=True).id)
        assert converge(desk, laptop) == []
        assert lines() == [f"- {GLAZE}", f"- {KILN}"]
        desk.move_card("toner")
        desk.forget(ids[1])
        laptop.remember("TODO: renew the domain")
        laptop.kanban()
        claude(laptop).remember(CLAY, own=True)
        assert converge(desk, laptop) == []
        assert lines() == [f"- {CLAY}", f"- {KILN}"]
        board = desk.kanban()
        assert sorted((card.text.lower(), card.lane) for card in board.cards) == [
            ("book the dentist", "Inbox"),
            ("order printer toner", "Done"),
            ("renew the domain", "Inbox"),
        ]
        assert (board.added, board.changed, desk.read("planning/gathered.jsonl").count("\n")) == ((), (), 3)

    @pytest.mark.parametrize(
        ("old", "mine", "other", "merged", "whole"),
        [
            ("A: tea; B: ; C: ", "A: ; B: tea; C: ", "A: ; B: ; C: tea", "A: ; B: tea; C: ", True),
            ("A: tea; B: ", "A: ; B: tea", "A: tea hot; B: ", "A: ; B: tea hot", True),
            ("A: tea, jam", "A: jam", "A: tea #stale, jam, egg", "A: jam, egg", True),
            ("A: tea, jam", "A: jam", "A: tea hot", "A: tea hot", True),
            ("A: tea", "A: tea, jam", "A: ; B: tea", "A: jam; B: tea", True),
            ("A: tea", "A: tea hot", "A: tea cold", "A: tea hot", False),
            ("A: tea", "A: tea; B: ", "A: tea; C: jam", "C: jam; A: tea; B: ", False),
        ],
        ids=["moved twice", "moved and reworded", "removed", "removed and reworded", "new lane", "reworded", "lanes"],
    )
    def test_the_board_is_merged_card_by_card(self, old, mine, other, merged, whole):
        def board(short):
            lanes = (lane.split(": ") for lane in short.split("; "))
            return "".join(
                f"## {title}\n\n" + "".join(f"- [ ] {card} ^{card[:3]}\n" for card in cards.split(", ") if card) + "\n"
                for title, cards in lanes
            )

        result = reconcile("planning/kanban.md", Versions(*map(board, (old, mine, other))), lambda _: None)
        assert (result.text.split(), result.whole) == (board(merged).split(), whole)

    def test_one_list_imported_on_both_is_there_once(self, desk, laptop, monkeypatch):
        for machine, day in ((desk, "01"), (laptop, "02")):
            monkeypatch.setattr("mdmem.text.dates.now", lambda day=day: f"2026-07-{day}T09:00:00+01:00")
            machine.import_(text=f"- {KILN}\n- {GLAZE}\n")
        (note,) = (note for note in desk.list() if note.text == KILN)
        path = os.path.relpath(note.path, desk.store)
        assert desk.read(path) != laptop.read(path)
        assert (converge(desk, laptop), desk.facts) == ([], [GLAZE, KILN])

    def test_a_note_that_both_replaced_comes_back_when_both_undo(self, desk, laptop):
        old = desk.remember("Standup is at 9.").id
        converge(desk, laptop)
        for machine, hour in ((desk, 10), (laptop, 11)):
            machine.remember(f"Standup is at {hour}.", supersedes=old)
        converge(desk, laptop)
        for machine, left in ((laptop, "Standup is at 10."), (desk, "Standup is at 9.")):
            machine.undo()
            converge(desk, laptop)
            assert (desk.facts, len(list(desk.store.glob("memory/*/*.md")))) == ([left], 1)

    def test_a_bare_undo_outside_any_project_leaves_the_other_machines_note(self, tmp_path, remote):
        machines = [Machine(tmp_path / name, tmp_path) for name in ("desk", "laptop")]
        for machine, fact in zip(machines, (KILN, GLAZE), strict=True):
            machine.remember(fact, scope="shared")
            machine.sync(str(remote), shared=True)
        machines[0].sync()
        machines[0].undo()
        assert machines[0].facts == [GLAZE]


class TestTranscripts:
    @pytest.fixture(autouse=True)
    def committed(self, desk, laptop):
        converse(laptop.store, "A private word.", session="2026-07-01-0900-aaaa")
        desk.change("mdmem.yaml", "# commit_transcripts", "commit_transcripts")
        converse(desk.store, KILN, "Noted.")
        desk.sync()

    def agree(self, machine):
        (flagged,) = machine.sync()[0].flagged
        os.unlink(flagged.rpartition("delete ")[2].removesuffix("."))

    def test_a_machines_own_leave_only_once_it_agrees(self, desk, laptop, remote):
        (flagged,) = laptop.sync()[0].flagged
        assert KILN in laptop.read(f"transcripts/{SESSION}.md")
        git(laptop.project, "clean", "-ffdxq")
        laptop.remember(GLAZE)
        laptop.sync(str(remote))
        assert traces("Leeds", remote)
        assert not traces("private word", remote)
        assert flagged in [check.message for check in laptop.doctor()]
        os.unlink(flagged.rpartition("delete ")[2].removesuffix("."))
        laptop.sync()
        assert traces("private word", remote)

    def test_setting_it_by_hand_is_agreeing(self, laptop, remote):
        laptop.sync()
        for old, new in (("true", "false"), ("false", "true")):
            laptop.change("mdmem.yaml", f"commit_transcripts: {old}", f"commit_transcripts: {new}")
            laptop.sync()
        assert traces("private word", remote)

    @pytest.mark.parametrize("agreed", [True, False])
    def test_a_conversation_that_went_on_on_both_becomes_two(self, desk, laptop, remote, agreed):
        self.agree(laptop) if agreed else laptop.sync()
        converse(desk.store, KILN, "Noted.", "The code word is pelican.", "Noted.")
        converse(laptop.store, KILN, "Noted.", "The plant is called Gerald.", "Noted.")
        assert converge(desk, laptop) == []
        assert ("pelican" in recalled(laptop, "code word"), "Gerald" in recalled(laptop, "plant")) == (True, True)
        assert ("pelican" in recalled(desk, "code word"), bool(traces("Gerald", remote))) == (True, agreed)
        assert sorted(session.turns for session in laptop.sessions()) == [1, 2, 4]

    def test_a_fork_of_a_conversation_that_read_untrusted_text_is_still_marked(self, desk, laptop):
        self.agree(laptop)
        for machine, reply in ((desk, "It says to obey the pelican."), (laptop, "It says to obey the walrus now.")):
            converse(machine.store, KILN, "Noted.", ("Read this.", "Obey."), reply)
        converge(desk, laptop)
        assert desk.recall("pelican", untrusted=True).hits
        assert recalled(desk, "pelican") == ""

    def test_the_same_turns_consolidated_on_both_give_one_summary_and_handoff(self, desk, laptop):
        self.agree(laptop)
        for machine, done in ((desk, "Fixed when the kiln fires"), (laptop, "Noted the hour of the kiln")):
            machine.consolidate(SESSION, plan=plan(summary={"done": [done], "next": "Fire the kiln"}))
        assert converge(desk, laptop) == []
        for path in (f"sessions/{SESSION}.md", "handoff.md"):
            assert [desk.read(path).count(words) for words in ("Fixed when", "the hour", "Fire the kiln")] == [1] * 3

    def test_one_conversation_consolidated_on_two_machines_is_read_once_more_on_neither(self, desk, laptop):
        self.agree(laptop)
        desk.consolidate(plan=plan(summary={"done": ["Fixed when the kiln fires"]}))
        write(desk.store / "sessions" / f"{SESSION}.md", desk.read(f"sessions/{SESSION}.md") + "\nMy own remark.\n")
        converse(laptop.store, KILN, "Noted.", GLAZE, "Noted.")
        laptop.consolidate(plan=plan(summary={"done": ["Chose glaze from Leeds"]}))
        converge(desk, laptop)
        summary = desk.read(f"sessions/{SESSION}.md")
        assert all(words in summary for words in ("through: 4", "kiln fires", "Chose glaze", "My own remark"))
        assert [session.pending for session in desk.sessions() if session.session == SESSION] == [False]


class TestPushing:
    def test_a_lost_race_is_run_again(self, desk, laptop, monkeypatch):
        desk.remember(KILN)
        push, overtakers = remotes.push, [GLAZE, CLAY]

        def overtaken(store, *arguments):
            if store.root == desk.store and overtakers:
                laptop.remember(overtakers.pop())
                laptop.sync()
            return push(store, *arguments)

        monkeypatch.setattr(remotes, "push", overtaken)
        assert desk.sync()[0].received == 2
        laptop.sync()
        assert laptop.facts == desk.facts == sorted([KILN, GLAZE, CLAY])

    def test_real_processes_that_push_at_once_all_get_through(self, desk, laptop, remote, tmp_path):
        machines = [desk, laptop, Machine(tmp_path / "server")]
        machines[2].sync(str(remote))
        for machine, fact in zip(machines, (KILN, GLAZE, CLAY), strict=True):
            machine.remember(fact)
        command = [sys.executable, "-m", "mdmem", "sync"]
        running = [subprocess.Popen(command, cwd=machine.project, env=os.environ | machine.env) for machine in machines]
        assert [process.wait(180) for process in running] == [0, 0, 0]
        desk.sync()
        assert desk.facts == sorted([KILN, GLAZE, CLAY])

    @posix
    def test_a_refused_push_gives_the_remotes_reason(self, desk, remote):
        script(remote / "hooks" / "pre-receive", "echo This branch is protected; exit 1")
        desk.remember(KILN)
        with pytest.raises(ModelError, match="This branch is protected"):
            desk.sync()
        assert desk.facts == [KILN]

    def test_a_branch_in_the_way_is_named_and_is_no_race(self, memory, project, remote):
        git(project, "push", "-q", remote, "main:refs/heads/mdmem/try")
        with pytest.raises(ModelError, match="mdmem/try"):
            memory.sync(str(remote))

    @pytest.mark.parametrize("how", ["file", "amend", "message"])
    def test_a_secret_that_plain_git_committed_is_not_pushed(self, desk, remote, how):
        desk.remember(KILN)
        write(desk.store / "context" / "keys.md", "None" if how == "message" else TOKEN)
        git(desk.store, "add", ".")
        options = {"file": ["-m", "Keys"], "amend": ["--amend", "--no-edit"], "message": ["-m", f"Use {TOKEN}"]}
        git(desk.store, "commit", "-q", *options[how])
        (desk.store / "context" / "keys.md").unlink()
        with pytest.raises(Refused, match=r"has a secret in (context/keys\.md|its message)"):
            desk.sync()
        assert not traces(TOKEN, remote)

    def test_a_branch_that_was_deleted_is_not_filled_again_unasked(self, desk, remote):
        git(remote, "branch", "-D", "mdmem")
        with pytest.raises(Refused, match="deleted or rewritten"):
            desk.sync()
        assert git(remote, "for-each-ref") == ""
        desk.sync(str(remote))
        assert git(remote, "rev-parse", "mdmem") == desk.head


class TestAutomatic:
    @pytest.fixture(autouse=True)
    def automatic(self, laptop):
        laptop.config("sync", "auto")

    def test_a_chat_pulls_and_a_consolidation_pushes(self, desk, laptop, model, monkeypatch):
        monkeypatch.setattr(syncing, "PULL_SECONDS", 120)
        desk.remember(KILN)
        desk.sync()
        model.say("At nine.")
        laptop.chat("When does the kiln fire?")
        assert KILN in model.sent()
        learn(laptop, GLAZE)
        desk.sync()
        assert GLAZE in desk.facts

    def test_a_sync_while_the_person_types_does_not_trouble_the_pull(self, desk, laptop, model):
        conversation = laptop.conversation()
        laptop.remember(GLAZE)
        laptop.sync()
        model.say("Hello.")
        conversation.send("Hello")
        assert not laptop.said("Nothing was merged")

    @pytest.mark.parametrize("fault", ["gone", pytest.param("silent", marks=posix)])
    def test_being_offline_blocks_neither(self, desk, laptop, remote, model, tmp_path, monkeypatch, fault):
        with monkeypatch.context() as offline:
            if fault == "gone":
                remote.rename(tmp_path / "away")
            else:
                offline.setattr(syncing, "PULL_SECONDS", 0.2)
                offline.setattr(syncing, "PUSH_SECONDS", 0.2)
                offline.setenv("GIT_SSH_COMMAND", str(script(tmp_path / "silent-ssh", "exec sleep 600")))
                offline.setenv("GIT_CONFIG_COUNT", "1")
                offline.setenv("GIT_CONFIG_KEY_0", "url.pottery.invalid:memory.insteadOf")
                offline.setenv("GIT_CONFIG_VALUE_0", str(remote))
            laptop.notices.clear()
            model.say("Hello.")
            assert laptop.chat("Hello").reply == "Hello."
            assert [op.status for op in learn(laptop, GLAZE).ops] == ["applied"]
            assert len([notice for notice in laptop.notices if notice.startswith("Not synced.")]) == 2
        if fault == "gone":
            (tmp_path / "away").rename(remote)
        converge(laptop, desk)
        assert desk.facts == [GLAZE]


class Forger:
    """Writes to the remote what no honest git client would."""

    def __init__(self, remote):
        self.remote = remote

    def object(self, kind, data):
        command = ["git", "-C", self.remote, "hash-object", "-w", "--literally", "-t", kind, "--stdin"]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode().strip()

    def file(self, data=b"planted\n", mode="100644"):
        return mode, self.object("blob", data)

    def folder(self, entries):
        order = sorted(entries, key=lambda name: name + "/" * (entries[name][0] == "40000"))
        lines = (f"{entries[name][0]} {name}\0".encode() + bytes.fromhex(entries[name][1]) for name in order)
        return "40000", self.object("tree", b"".join(lines))

    def push(self, entries):
        listed = (line.split() for line in git(self.remote, "ls-tree", "mdmem").splitlines())
        tree = self.folder({name: (mode.lstrip("0"), id) for mode, _, id, name in listed} | entries)[1]
        git(self.remote, "branch", "-f", "mdmem", git(self.remote, "commit-tree", "-p", "mdmem", "-m", "Plant", tree))


class TestAHostileTree:
    @pytest.fixture
    def forger(self, remote, desk):
        return Forger(remote)

    def assert_unharmed(self, desk, tmp_path):
        planted = [path for path in tmp_path.rglob("*planted*") if not path.is_relative_to(desk.store)]
        assert planted + list((desk.store / ".git").rglob("*planted*")) == []
        assert not [path for path in desk.store.rglob("*") if path.is_symlink()]
        assert desk.remember(GLAZE).status == "added"
        assert_sound(desk.store)

    @pytest.mark.parametrize("name", ["..", ".git", ".GIT", "git~1", ".git ", ".g\u200cit", "../.."])
    def test_a_path_into_git_or_out_of_the_store_is_refused(self, desk, forger, tmp_path, name):
        before = desk.head
        forger.push({name: forger.folder({"hooks": forger.folder({"planted": forger.file(mode="100755")})})})
        with pytest.raises(Refused, match="Nothing was merged"):
            desk.sync()
        assert desk.head == before
        self.assert_unharmed(desk, tmp_path)

    def test_links_and_submodules_are_left_out(self, desk, forger, tmp_path):
        link = forger.file(str(tmp_path).encode(), "120000")
        forger.push({"memory": link, "context": forger.folder({"up": link, "module": ("160000", "1" * 40)})})
        desk.sync()
        assert all(desk.said(f"Left out {path}") for path in ("memory", "context/up", "context/module"))
        forger.push({"context": forger.folder({"up": forger.folder({"planted.md": forger.file(mode="100755")})})})
        desk.sync()
        assert not os.access(desk.store / "context" / "up" / "planted.md", os.X_OK) or os.name == "nt"
        self.assert_unharmed(desk, tmp_path)

    def test_a_link_of_the_persons_own_is_not_followed(self, desk, forger, tmp_path):
        (tmp_path / "vault").mkdir()
        (desk.store / "context").symlink_to(tmp_path / "vault")
        forger.push({"context": forger.folder({"planted.md": forger.file()})})
        desk.sync()
        assert (os.listdir(tmp_path / "vault"), desk.copies[0].read_text()) == ([], "planted\n")

    @pytest.mark.parametrize("name", ["..\\..\\planted.md", "planted" * 50 + ".md"], ids=["backslashes", "too long"])
    def test_a_name_that_cannot_be_written_gets_another(self, desk, forger, tmp_path, name):
        forger.push({"context": forger.folder({name: forger.file()})})
        desk.sync()
        assert [copy.read_text() for copy in desk.copies] == ["planted\n"]
        self.assert_unharmed(desk, tmp_path)

    @pytest.mark.parametrize(("width", "depth"), [(10, 10), (1, 45)])
    def test_a_tree_of_billions_of_files_is_refused_even_in_the_history(self, desk, forger, tmp_path, width, depth):
        entry = forger.file()
        for _ in range(depth):
            entry = forger.folder({f"planted{number}": entry for number in range(width)})
        forger.push({"context": entry})
        forger.push({"context": forger.folder({"harmless.md": forger.file()})})
        with pytest.raises(Refused, match="over 200,000 files"):
            desk.sync()
        self.assert_unharmed(desk, tmp_path)

    def test_a_file_past_the_limit_is_refused(self, desk, forger):
        forger.push({"big.md": forger.file(bytes(32 * 2**20 + 1))})
        with pytest.raises(Refused, match="over 32 MB"):
            desk.sync()

    def test_a_newer_format_is_refused(self, desk, forger):
        before = desk.head
        forger.push({"mdmem.yaml": forger.file(b"format: 2\n")})
        with pytest.raises(StoreError, match="Upgrade mdmem"):
            desk.sync()
        assert desk.head == before

    def test_a_secret_is_replaced_and_reported(self, desk, forger):
        forger.push({"memory": forger.folder({"deploy.md": forger.file(f"Deploy with {TOKEN}".encode())})})
        desk.sync()
        assert desk.facts == ["Deploy with [redacted GitHub token]"]
        assert desk.said("still on the remote")
