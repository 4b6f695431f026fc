"""A sample of the steps at which a command can fail. `python -m benchmarks.crashes` tries them all."""

import os
import subprocess
import time

import pytest

from mdmem.formats.transcripts import Turn
from mdmem.store import objects, sessions
from mdmem.store.repo import Git
from tests import faults
from tests.faults import Child, Fault, Sweep, opened
from tests.helpers import MDMEM, assert_sound, git, texts, write

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="faults are injected in a forked process")
STRIDE = 29  # odd, so that readers and writers both get to recover


@pytest.mark.parametrize("scenario", faults.SCENARIOS)
def test_a_change_is_whole_or_absent(tmp_path, scenario):
    sweep = Sweep(tmp_path, scenario)
    for number, mode in enumerate(faults.MODES):
        assert sweep.run(mode, first=1 + 9 * number, stride=STRIDE) > 1


def killed_in(function, command):
    def work():
        pytest.MonkeyPatch().setattr(function, lambda *_: os._exit(faults.KILLED))
        command()

    assert Child(work).result() == "killed"


def test_a_kill_between_the_two_stores_is_finished_from_either(project, home):
    command = faults.consolidate(project)

    def work():
        advance = Git.advance
        Git.advance = lambda git, *refs: advance(git, *refs) if git.root.name == "shared" else os._exit(faults.KILLED)
        command(opened(project))

    assert Child(work).result() == "killed"
    opened(project.parent).remember("Written from elsewhere", scope="shared")
    assert {"Standup moved to 10", "I prefer tabs everywhere"} < set(texts(opened(project).list()))
    assert_sound(project / ".mdmem", home / "shared")


@pytest.mark.parametrize("next_write", ["a turn", "a note"])
def test_a_kill_while_a_turn_is_saved_leaves_nothing_behind(memory, store, next_write):
    def save_a_turn():
        sessions.append(memory._workspace.project, "talk", [Turn("user", "Hello")], {})

    killed_in("os.replace", save_a_turn)
    assert len(list(store.rglob("*.mdmem-tmp"))) == 1
    save_a_turn() if next_write == "a turn" else memory.remember("Standup is at 9")
    assert not list(store.rglob("*.mdmem-tmp"))


def test_a_file_edited_after_a_crash_is_kept(memory, store, notices):
    killed_in("mdmem.store.journal.finish", lambda: memory.remember("Standup is at 9"))
    write(store / "MEMORY.md", "Typed after the crash\n")
    assert texts(memory.list()) == ["Standup is at 9"]
    assert (store / "MEMORY.md").read_text() == "Typed after the crash\n"
    assert any("MEMORY.md was edited meanwhile" in line for line in notices)


def test_a_change_that_recovery_finishes_reaches_the_backup(memory, project):
    killed_in("mdmem.store.journal.finish", lambda: memory.remember("Standup is at 9"))
    assert texts(memory.list()) == ["Standup is at 9"]
    git(project, "clean", "-ffdxq")
    memory.init()
    assert texts(memory.list()) == ["Standup is at 9"]


def test_recovery_leaves_the_lock_of_a_running_git(memory, store, monkeypatch):
    monkeypatch.setattr("mdmem.store.journal.GIT_WAIT_SECONDS", 0.05)
    killed_in("mdmem.store.journal.save", lambda: memory.remember("Standup is at 9"))
    # The person deletes our lock, as git tells them to, and `git commit -a` now waits for their editor.
    lock = write(store / ".git/index.lock", (store / ".git/index").read_bytes())
    memory.list()
    assert lock.exists()


def test_a_store_in_a_visible_folder_survives_a_kill_while_restoring(project):
    opened(project).init(store="notes")
    write(project / "notes/transcripts/talk.md", "Hello\n")
    opened(project).remember("Standup is at 9")
    git(project, "clean", "-ffdxq")
    killed_in("mdmem.store.objects.copy", lambda: opened(project).init())
    assert opened(project).init().status == "restored"
    assert texts(opened(project).list()) == ["Standup is at 9"]


def test_packing_without_git_can_be_killed_at_any_step(memory, store):
    def pack(step):
        os.environ["PATH"] = ""
        Fault("kill", step).install()
        objects.pack(store / ".git")

    for step in range(1, 16):
        memory.remember(f"Locker {step} is free")
        assert Child(pack, step).result() in ("killed", None)
        assert_sound(store)
    assert Child(pack, 0).result() is None
    assert len(memory.log(limit=None)) == 16


def test_a_chat_killed_in_mid_reply_keeps_the_persons_turn(memory, store, model):
    model.say("Noted " + "and so on " * 500, delay=0.05)
    with subprocess.Popen([*MDMEM, "chat", "Standup is at 9"], stdin=subprocess.DEVNULL) as chat:
        while not model.requests and chat.poll() is None:
            time.sleep(0.05)
        chat.kill()
    (session,) = memory.sessions()
    assert (session.title, session.turns, session.pending) == ("Standup is at 9", 1, True)
    memory.remember("The next command works")
    assert_sound(store)
