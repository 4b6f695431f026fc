"""The index is always fresh, and never needed."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from mdmem import StoreError
from tests.helpers import recalled, write


@pytest.fixture
def trees(memory, store):
    """Three indexed notes, old enough that only their signatures are compared."""
    for name in ("oak", "elm", "ash"):
        write(store / "memory" / f"{name}.md", f"The {name} needs water.\n")
    time.sleep(0.05)
    assert len(memory.recall("water").hits) == 3
    return store / "memory"


@pytest.fixture
def index(trees, home):
    return next(file for file in home.glob("cache/stores/*/index.sqlite") if b"oak" in file.read_bytes())


def test_an_edit_of_equal_size_and_time_stamp_shows_at_once(memory, trees):
    before = (trees / "oak.md").stat()
    with open(trees / "oak.md", "r+") as file:
        file.write("The oak needs shade.\n")
    os.utime(trees / "oak.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (trees / "oak.md").stat().st_size == before.st_size
    assert recalled(memory, "shade") == "The oak needs shade."
    assert "oak" not in recalled(memory, "water")
    assert "The oak needs shade." in [note.text for note in memory.list()]


def test_a_rename_and_a_deletion_show_at_once_and_leave_the_rest(memory, trees):
    (trees / "oak.md").rename(trees / "tree.md")
    (trees / "ash.md").unlink()
    assert sorted(hit.citation for hit in memory.recall("water").hits) == ["memory/elm.md", "memory/tree.md"]
    shutil.rmtree(trees)
    assert memory.recall("water").hits == ()


def test_edits_in_quick_succession_are_all_seen(memory, store):
    for word in ("alpha", "bravo", "delta", "gamma"):
        write(store / "memory" / "quick.md", f"Code word {word}\n")
        assert recalled(memory, "code word") == f"Code word {word}"


def with_sql(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(statement)

    return damage


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 999),
    "cut in half": lambda file: file.write_bytes(file.read_bytes()[: file.stat().st_size // 2]),
    "all but its start zeroed": lambda file: file.write_bytes(
        file.read_bytes()[:20_000].ljust(file.stat().st_size, b"\0")
    ),
    "of another version": with_sql("PRAGMA user_version = 999"),
    "a table gone": with_sql("DROP TABLE blocks"),
    "records garbled": with_sql("UPDATE blocks SET passages = x'00ff'"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_index_is_rebuilt(memory, trees, index, damage):
    damage(index)
    write(trees / "elm.md", "The elm needs water, unlike the walnut.\n")
    assert "walnut" in recalled(memory, "walnut")
    assert len(memory.recall("water").hits) == 3
    assert memory.index(keyword=True).files >= 3


def test_with_no_place_for_an_index_the_files_give_the_same_answer(memory, trees, home, notices):
    write(trees.parent / "context" / "garden.md", "# Garden\n\nWater the beds at dusk.\n\nThe hose is in the shed.\n")
    expected = memory.recall("watering the gardn beds", gate=False)
    shutil.rmtree(home / "cache")
    write(home / "cache", "a file, so nothing can be made below it")
    assert memory.recall("watering the gardn beds", gate=False) == expected
    assert any("read directly" in notice for notice in notices)
    with pytest.raises(StoreError):
        memory.index()


def test_while_another_process_locks_the_index_changes_are_scored_in_memory(memory, trees, index):
    with closing(sqlite3.connect(index, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        write(trees / "oak.md", "The oak needs shade.\n")
        (trees / "ash.md").unlink()
        assert recalled(memory, "water") == "The elm needs water."
        assert recalled(memory, "shade") == "The oak needs shade."
