"""What makes a write cheap in a large store changes no result."""

import time

import pytest

from mdmem.formats.notes import Note
from mdmem.recall import similar
from tests.faults import opened
from tests.helpers import assert_sound, git, texts, write

OTHERS = [Note(id=f"mem_{number}", text=f"Locker {number} is free", scope="project") for number in range(300)]


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("We bought companies", "Buy a company"),
        ("Raise max_retry", "raise maxRetry"),
        ("The café opens", "Opening the cafe"),
        ("Ünïcode ÉCOLE", "unicode ecole"),
    ],
)
def test_a_similar_note_is_found_among_many(stored, said):
    note = Note(id="mem_it", text=stored, scope="project")
    assert similar.similar(said, [*OTHERS, note]) == similar.similar(said, [note]) == [note]


def test_an_edit_shows_though_the_catalog_was_not_saved_again(memory, project, store):
    files = [write(store / f"memory/{note.id}.md", note.text) for note in OTHERS]
    time.sleep(0.03)  # or every file counts as still changing, and is read again anyway
    memory.remember("The store is filled")
    write(files[0], "Locker 0 is gone")
    files[1].rename(store / "memory/renamed.md")
    for reader in (memory, opened(project), opened(project)):
        found = texts(reader.list())
        assert (len(found), "Locker 0 is gone" in found, "Locker 0 is free" in found) == (301, True, False)
    opened(project).remember("The last word")
    assert "Locker 0 is gone" in git(store, "grep", "gone", "HEAD", "--", "maps")
    assert_sound(store)
