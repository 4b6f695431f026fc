"""Many processes at once: every acknowledged write survives, once."""

import multiprocessing
import os
import subprocess

import pytest

from mdmem.errors import StoreError
from tests import faults
from tests.faults import Child, opened
from tests.helpers import assert_sound, git, texts, write

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the writers are forked")


def together(*jobs):
    start = multiprocessing.Barrier(len(jobs))

    def run(job):
        start.wait(60)
        return job()

    return [child.result() for child in [Child(run, job) for job in jobs]]


def remembering(project, facts):
    def job():
        for fact in facts:
            try:
                assert opened(project).remember(fact).status == "added"
            except StoreError as error:
                # The one failure allowed: git moved the branch first, and nothing was written.
                assert "at the same moment" in str(error)
                assert opened(project).remember(fact).status == "added"

    return job


def reading(project, finished):
    seen = set()
    while not finished.wait(0.5):
        memory = opened(project)
        now = {text for text in texts(memory.list()) if "locker" in text.lower()}
        assert seen <= now
        assert memory.recall("locker").hits or not now
        assert memory.log()
        seen = now


def using_git(store, finished):
    """Git refuses while mdmem has its lock, so the person tries again."""
    typed = []
    while not finished.wait(0.3):
        typed.append(f"Typed locker note {len(typed)}")
        os.replace(write(store.parent / "draft", typed[-1]), store / f"memory/typed-{len(typed)}.md")
        for arguments in (["status"], ["add", "-A"], ["commit", "-m", "By hand"]):
            subprocess.run(["git", "-C", store, *arguments], capture_output=True)
    return typed


def test_sixteen_writers_with_readers_consolidation_and_git(project, store, home):
    consolidate, finished = faults.consolidate(project), multiprocessing.Event()
    facts = [[f"Locker {writer}-{number} is free" for number in range(25)] for writer in range(16)]
    others = [Child(using_git, store, finished), Child(reading, project, finished), Child(reading, project, finished)]
    try:
        runs = together(
            *[lambda: len(consolidate(opened(project)).commits)] * 2, *(remembering(project, own) for own in facts)
        )
    finally:
        finished.set()
        typed, *_ = [child.result() for child in others]
    memory = opened(project)
    memory.remember("The last word")
    learned = ["Standup moved to 10", "I prefer tabs everywhere", "Write British English", "The last word"]
    assert sorted(runs[:2]) == [0, 2]
    assert texts(memory.list()) == sorted([*(fact for own in facts for fact in own), *typed, *learned])
    assert git(store, "log", "--format=%s").count("Remember: Locker") == 400
    assert_sound(store, home / "shared")
    assert not [check for check in memory.doctor() if check.fixable or check.status == "error"]


def test_first_writers_make_one_store(project, home):
    facts = [f"Locker {number} is free" for number in range(8)]
    shared = [lambda fact=fact: opened(project).remember(f"Shared: {fact}", scope="shared").status for fact in facts]
    together(*(remembering(project, [fact]) for fact in facts), *shared)
    assert texts(opened(project).list(scope="project")) == facts
    assert len(opened(project).list(scope="shared")) == 8
    assert len(list((home / "backups").iterdir())) == 1
    assert (project / ".git/info/exclude").read_text().count("/.mdmem/") == 1
    assert_sound(project / ".mdmem", home / "shared")


def test_a_store_made_while_another_command_starts_is_no_stranger(project, monkeypatch):
    from mdmem.config import Config

    def meanwhile(config):
        monkeypatch.setattr(Config, "unknown_keys", lambda _: [])
        opened(project).remember("Locker 1 is free")
        return []

    monkeypatch.setattr(Config, "unknown_keys", meanwhile)  # called once config.yaml has been read
    opened(project).remember("Locker 2 is free")
    assert len(opened(project).list()) == 2


def test_writers_after_git_clean_restore_once(memory, project, store):
    memory.remember("Locker 0 is free")
    git(project, "clean", "-ffdxq")
    facts = [f"Locker {number} is free" for number in range(7)]
    together(*(remembering(project, [fact]) for fact in facts[1:]))
    assert texts(opened(project).list()) == facts
    assert_sound(store)


def test_one_fact_from_many_writers_is_stored_once(memory, project):
    statuses = together(*[lambda: opened(project).remember("Standup is at 9").status] * 6)
    assert sorted(statuses) == ["added", *["duplicate"] * 5]
    assert texts(memory.list()) == ["Standup is at 9"]


def test_a_writer_waits_while_changes_land_and_gives_up_on_a_stuck_store(memory, store, monkeypatch):
    from mdmem import disk

    monkeypatch.setattr("mdmem.disk.LOCK_SECONDS", 0.01)
    landing = iter([1, 2, 2, 3, 3, 3])  # before and after each wait
    monkeypatch.setattr("mdmem.store.recovery._last_change", lambda _: next(landing))
    with disk.locked(store / ".git/mdmem/lock"), pytest.raises(StoreError, match="Another mdmem holds"):
        memory.remember("Standup is at 9")
    assert list(landing) == []
    assert memory.list() == []
