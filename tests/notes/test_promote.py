"""`promote`: to the shared store, and to a wiki page."""

from pathlib import Path

import pytest

from mdmem import Memory, Refused
from tests.helpers import assert_sound, mdmem, mdmem_json, recalled, write


def test_promoting_to_shared_moves_a_note_and_can_be_undone(memory, project, store, home, tmp_path):
    id = memory.remember("The slim image has no fonts", "lesson", tags=["docker"]).id
    with pytest.raises(Refused):
        Memory.open(project, agent="claude").promote(id)
    promoted = mdmem_json("promote", id, "--to", "shared")
    (shared,) = Memory.open(tmp_path).list()
    assert (shared.id, shared.type, shared.tags) == (promoted["id"], "lesson", ("docker",))
    assert [note.scope for note in memory.list()] == ["shared"]
    mdmem("promote", shared.id, code=3)
    mdmem("promote", shared.id, "--to", "moon", code=2)
    memory.undo()
    assert [(note.id, note.scope) for note in memory.list()] == [(id, "project")]
    assert_sound(store, home / "shared")


@pytest.mark.parametrize("in_vault", [False, True])
def test_a_wiki_page_overwrites_nothing_and_can_be_undone(memory, store, tmp_path, in_vault):
    wiki = tmp_path / "vault/Lessons" if in_vault else store / "wiki"
    if in_vault:
        memory.config("wiki", str(wiki))
    theirs = write(wiki / "the-slim-image-has-no-fonts.md", "Mine\n")
    id = memory.remember("The slim image has no fonts", "lesson").id
    page = Path(memory.promote(id, "wiki").path)
    assert page.parent == wiki and "no fonts" in page.read_text() and theirs.read_text() == "Mine\n"
    assert memory.promote(id, "wiki").path == str(page)
    memory.forget(id)
    assert page.exists() and "has no fonts" not in recalled(memory, "slim image fonts")
    memory.undo()
    memory.undo()
    assert list(wiki.iterdir()) == [theirs] and len(memory.list()) == 1
    memory.promote(id, "wiki")
    memory.forget(id, purge=True)
    assert "no fonts" not in "".join(file.read_text() for file in wiki.iterdir())
