"""`Memory.files`: what can be reached, and what a save may do."""

import codecs
import shutil
import time

import pytest

from mdmem import Memory, NotFound, Refused
from mdmem.documents.saving import Conflict
from tests.helpers import SESSION, assert_sound, converse, git, write

KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def files(memory):
    return memory.files()


@pytest.fixture
def vault(memory, tmp_path):
    write(tmp_path / "vault/Plan.md", "# Plan\n\nSee [[Kiln]].\n")
    write(tmp_path / "vault/private/Diary.md", "walnut\n")
    memory.mount(tmp_path / "vault", exclude=["private"])
    return tmp_path / "vault"


def names(folder):
    return [entry.name for entry in folder.entries]


def settle(files):
    deadline = time.monotonic() + 10
    while files.changes():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_folder_comes_in_pages_with_folders_first(files, store):
    for name in ("b.md", "A.md", "c.md", "z/x.md", ".hidden.md", "photo.png"):
        write(store / "context" / name, "words")
    assert names(files.folder("context/", limit=2)) == ["z", "A.md"]
    rest = files.folder("context/", start=2)
    assert (names(rest), rest.total, rest.entries[0].citation) == (["b.md", "c.md"], 4, "context/b.md")


def test_only_what_recall_may_see_is_listed_or_opened(files, store, vault, project, tmp_path):
    outside = write(tmp_path / "outside/secret.md", "walnut")
    (store / "link.md").symlink_to(outside)
    (store / "linked").symlink_to(outside.parent)
    write(store / ".obsidian/x.md", "walnut")
    write(store / ".git/x.md", "walnut")
    write(project / "src/notes.md", "walnut")
    assert [place.citation for place in files.places()] == ["", "shared:", "repo:", "vault:"]
    assert not {"link.md", "linked", ".git", ".obsidian"} & set(names(files.folder("")))
    assert (names(files.folder("vault:")), names(files.folder("repo:"))) == (["Plan.md"], ["README.md"])
    for citation in (
        *("link.md", "linked/secret.md", ".obsidian/x.md", ".git/x.md", "mdmem.yaml", str(outside), "x\0.md"),
        *("../README.md", "..\\README.md", "context/../../README.md", "shared:../config.yaml", "x" * 999 + ".md"),
        *("vault:private/Diary.md", "vault:../outside/secret.md", "repo:src/notes.md", "repo:.mdmem/MEMORY.md"),
    ):
        with pytest.raises(NotFound):
            files.open(citation)
        with pytest.raises(Refused):
            files.save(citation, "changed", None)
    for citation in ("../", ".git/", "linked/", "vault:private/", "repo:src/", "/", "MEMORY.md"):
        with pytest.raises(NotFound):
            files.folder(citation)
    assert outside.read_text() == "walnut"
    assert files.search("walnut") == ()


def test_a_save_is_a_commit_that_keeps_encoding_and_line_ends(files, memory, store):
    file = write(store / "context/Kiln.md", codecs.BOM_UTF16_LE + "Café\r\nat 9\r\n".encode("utf-16-le"))
    opened = files.open("context/Kiln.md")
    assert (opened.text, opened.version) == ("Café\nat 9\n", git(store, "hash-object", "--no-filters", file))
    (commit,) = files.save(opened.citation, "Café\nat 10\n", opened.version)
    assert file.read_bytes() == codecs.BOM_UTF16_LE + "Café\r\nat 10\r\n".encode("utf-16-le")
    assert commit.summary == "Edit: context/Kiln.md"
    memory.undo()
    assert files.open(opened.citation).version == opened.version
    assert_sound(store)


def test_a_file_that_changed_went_or_came_meanwhile_is_never_overwritten(files, store):
    files.save("context/a.md", "one\n", None)
    version = files.open("context/a.md").version
    file = write(store / "context/a.md", "theirs\n")
    for stale in (version, None):
        with pytest.raises(Conflict):
            files.save("context/a.md", "mine\n", stale)
    assert file.read_text() == "theirs\n"
    file.unlink()
    with pytest.raises(Conflict, match="is gone"):
        files.save("context/a.md", "mine\n", version)
    assert not file.exists()


def test_mounts_the_repository_and_transcripts_are_read_only(files, store, vault):
    converse(store, "Hello")
    for citation in ("vault:Plan.md", "repo:README.md", f"transcripts/{SESSION}.md"):
        opened = files.open(citation)
        assert "read-only" in opened.read_only
        with pytest.raises(Refused, match="read-only"):
            files.save(citation, "changed", opened.version)
        assert files.open(citation).text == opened.text


def test_a_secret_is_neither_shown_nor_saved_nor_lost(files, store):
    with pytest.raises(Refused, match="secret"):
        files.save("context/new.md", KEY, None)
    file = write(store / "context/keys.md", f"The key: {KEY}\n")
    opened = files.open("context/keys.md")
    assert KEY not in repr(opened) and "secret" in opened.read_only
    with pytest.raises(Refused, match="secret"):
        files.save(opened.citation, opened.text + "more", opened.version)
    assert KEY in file.read_text()


def test_a_file_that_is_shown_cut_short_cannot_be_saved(files, store, monkeypatch):
    monkeypatch.setattr("mdmem.documents.saving.MOST_CHARACTERS", 5)
    write(store / "context/long.md", "one two three")
    opened = files.open("context/long.md")
    assert opened.text == "one t" and "first 5 characters" in opened.read_only
    with pytest.raises(Refused, match="read-only"):
        files.save(opened.citation, opened.text, opened.version)


def test_a_note_meets_the_checks_of_edit_and_an_agent_may_not_save(files, memory, project):
    opened = files.open(memory.remember("The kiln is fired at nine.").id)
    with pytest.raises(Refused, match="empty"):
        files.save(opened.citation, opened.text.replace("The kiln is fired at nine.", ""), opened.version)
    with pytest.raises(Refused, match="Only a person"):
        Memory.open(project, agent="codex").files().save("context/a.md", "words", None)


def test_a_note_that_moved_while_it_was_open_is_not_saved_as_a_second_file(files, memory):
    opened = files.open(memory.remember("The van is blue.").id)
    memory.forget(opened.id)
    with pytest.raises(Refused, match="is now archive/"):
        files.save(opened.citation, opened.text, None)
    assert memory.list() == []
    files.save(opened.citation, opened.text.replace(f"id: {opened.id}\n", ""), None)
    assert len(memory.list()) == 1


def test_an_edit_that_the_router_would_discard_is_refused(files, memory):
    memory.remember("The van is blue.")
    opened = files.open("MEMORY.md")
    with pytest.raises(Refused, match="between its markers"):
        files.save("MEMORY.md", opened.text.replace("is blue", "is red"), opened.version)
    files.save("MEMORY.md", opened.text + "\nThe key is next door.\n", opened.version)
    assert "next door" in files.open("MEMORY.md").text


def test_a_new_name_is_checked_before_anything_is_typed(files, store):
    write(store / "context/Plan.md", "words")
    files.check_new("context/contacts.md")
    for name in ("context/Plan.md", "context/plan.md", "context/Q3?.md", "context/con.md", "repo:docs/a.md"):
        with pytest.raises(Refused):
            files.check_new(name)
        with pytest.raises(Refused):
            files.save(name, "words", None)


def test_a_prompt_is_watched_though_it_is_not_searched(files, store):
    settle(files)
    write(store / "prompts/review.md", "walnut")
    assert files.changes()
    settle(files)
    assert not files.open("prompts/review.md").searched and files.search("walnut") == ()


def test_links_and_backlinks_cross_stores_and_mounts(files, memory, store, vault):
    write(
        store / "context/Kiln.md", "[[plan#Dates|the plan]], [[Nowhere]], [up](../handoff.md), [out](../../README.md)"
    )
    opened = files.open("context/Kiln.md")
    assert opened.links == {"plan": "vault:Plan.md", "../handoff.md": "handoff.md"}
    assert [backlink.citation for backlink in opened.backlinks] == ["vault:Plan.md"]


def test_a_glance_has_the_new_text_and_the_links_as_last_known(files, store):
    write(store / "context/Kiln.md", "old")
    files.open("context/Kiln.md")
    write(store / "context/Kiln.md", "new")
    write(store / "context/Glaze.md", "[[Kiln]]")
    glanced = files.open("context/Kiln.md", glance=True)
    assert (glanced.text, glanced.backlinks) == ("new", ())
    assert len(files.open("context/Kiln.md").backlinks) == 1


def test_changes_are_seen_even_if_another_command_indexed_them_first(files, memory, store):
    settle(files)
    write(store / "context/a.md", "walnut")
    assert memory.recall("walnut").hits
    assert files.changes()
    settle(files)
    (store / "context/a.md").unlink()
    assert files.changes()
    assert files.search("walnut") == ()


def test_only_the_search_rests_on_the_watcher(files, memory, store, home, monkeypatch):
    monkeypatch.setattr("mdmem.documents.watching._TRUSTED_SECONDS", 600)
    write(store / "context/a.md", "walnut")
    assert files.search("walnut")  # with no watcher it is fresh
    settle(files)
    write(store / "context/b.md", "hazel")
    assert not files.search("hazel")
    assert memory.recall("hazel").hits
    files.save("context/c.md", "almond", None)
    assert files.search("almond")
    settle(files)
    shutil.rmtree(home / "cache")
    assert files.search("walnut")
    assert memory.ledger().total.turns == 1


def test_a_store_and_a_mount_made_in_another_terminal_appear(project, tmp_path):
    files = Memory.open(project).files()
    settle(files)
    assert files.folder("shared:").total == 0
    other = Memory.open(project)
    other.init()
    other.mount(write(tmp_path / "vault/a.md", "words").parent)
    assert files.changes()
    assert [place.scope for place in files.places()] == ["project", "shared", "repo", "mount"]
