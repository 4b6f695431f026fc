"""Every change is a commit that can be read and taken back."""

from pathlib import Path

import pytest

from mdmem import Memory, NotFound, Refused, UsageError
from tests.helpers import add, assert_sound, converse, git, make_repository, plan, texts, write


@pytest.fixture(autouse=True)
def sound_stores(store, home):
    yield
    assert_sound(*(root for root in (store, home / "shared") if root.exists()))


def learn_in_both_stores(memory, store):
    converse(store, "Use cents. Be brief.")
    return memory.consolidate(plan=plan(add("Use cents."), add("Be brief.", scope="shared"))).commits


def test_log_tells_both_stores_history_newest_first(memory):
    memory.remember("One.", scope="shared")
    memory.remember("Two.")
    memory.remember("Three.", scope="shared")
    assert [(commit.scope, commit.summary, commit.author) for commit in memory.log(limit=3)] == [
        ("shared", "Remember: Three.", "Test Person"),
        ("project", "Remember: Two.", "Test Person"),
        ("shared", "Remember: One.", "Test Person"),
    ]


def test_log_follows_one_note_through_hand_edits_and_into_the_archive(memory):
    made = memory.remember("Use cents.")
    memory.remember("Unrelated.")
    write(made.path, Path(made.path).read_text().replace("cents", "pence"))
    memory.forget(made.id)
    commits = memory.log(made.id, patch=True)
    assert [commit.summary.partition(":")[0] for commit in commits] == ["Forget", "Edit by hand", "Remember"]
    assert "-Use cents.\n+Use pence." in commits[1].patch


def test_undo_is_a_new_commit_and_again_goes_further_back(memory, store):
    memory.remember("One.")
    memory.remember("Two.", scope="shared")
    memory.remember("Three.")
    head = git(store, "rev-parse", "HEAD")
    assert [commit.summary for commit in memory.undo()] == ["Undo: Remember: Three."]
    assert git(store, "rev-parse", "HEAD~") == head
    memory.undo()
    assert texts(memory.list()) == ["One."]
    memory.undo()
    assert texts(memory.list(archived=True)) == ["One.", "Three.", "Two."]
    with pytest.raises(NotFound, match="nothing to undo"):
        memory.undo()


@pytest.mark.parametrize("named", [None, 0, 1])
def test_a_change_to_both_stores_is_undone_whole(memory, store, home, named):
    commits = learn_in_both_stores(memory, store)
    change_trailers = {git(root, "log", "-1", "--format=%(trailers:key=Change)") for root in (store, home / "shared")}
    assert len(change_trailers) == 1
    assert change_trailers != {""}
    assert len(memory.undo(None if named is None else commits[named].commit[:7])) == 2
    assert memory.list() == []


def test_bare_undo_skips_hand_edits_and_other_projects(memory, store, tmp_path):
    memory.remember("Mine.")
    with Memory.open(make_repository(tmp_path / "blog")) as blog:
        blog.init()
        blog.remember("From the blog.", scope="shared")
    write(store / "memory/typed.md", "Typed by hand.\n")
    memory.undo()
    assert texts(memory.list()) == ["From the blog.", "Typed by hand."]


def test_undoing_part_of_another_projects_change_says_where_the_rest_is(memory, store, tmp_path):
    shared, _ = learn_in_both_stores(memory, store)
    with Memory.open(tmp_path, notify=(said := []).append) as outside:
        outside.undo(shared.commit)
    assert texts(memory.list()) == ["Use cents."]
    assert any("another project" in line for line in said)
    memory.undo()
    assert memory.list() == []


def test_a_hand_edit_is_undone_by_name(memory, store):
    made = memory.remember("Use cents.")
    write(made.path, Path(made.path).read_text().replace("cents", "pence"))
    memory.remember("Be brief.")
    memory.undo(memory.log()[1].commit)
    assert texts(memory.list()) == ["Be brief.", "Use cents."]


def test_undoing_a_supersede_brings_the_old_note_back_as_it_was(memory, store):
    old = memory.remember("Standup is at 9.")
    before = Path(old.path).read_bytes()
    memory.remember("Standup is at 10.", supersedes=old.id)
    memory.undo()
    assert texts(memory.list()) == ["Standup is at 9."]
    assert Path(old.path).read_bytes() == before
    assert "at 10" not in (store / "MEMORY.md").read_text()


def test_an_undo_can_be_undone(memory):
    old = memory.remember("Standup is at 9.")
    memory.remember("Standup is at 10.", supersedes=old.id)
    before = memory.list()
    memory.undo(memory.undo()[0].commit)
    assert memory.list() == before
    memory.undo()
    assert texts(memory.list()) == ["Standup is at 9."]


def test_an_undone_consolidation_can_be_brought_back(memory, store):
    learn_in_both_stores(memory, store)
    before = memory.status()
    memory.undo(memory.undo()[0].commit)
    assert memory.status() == before


def test_forget_edit_and_accept_are_undone_in_turn(memory):
    id = memory.remember("Use cents.", untrusted=True).id
    memory.accept(id)
    memory.edit(id, "Use pence.")
    memory.forget(id)
    for expected in (["Use pence."], ["Use cents."], []):
        memory.undo()
        assert texts(memory.list()) == expected
    assert texts(memory.review()) == ["Use cents."]


def test_undo_refuses_when_a_later_change_stands_on_it(memory):
    old = memory.remember("Standup is at 9.")
    middle = memory.remember("Standup is at 10.", supersedes=old.id)
    commit = memory.log()[0].commit
    memory.remember("Standup is at 11.", supersedes=middle.id)
    with pytest.raises(Refused, match="changed since"):
        memory.undo(commit)
    assert texts(memory.list()) == ["Standup is at 11."]


def test_undo_refuses_what_it_cannot_take_back(memory):
    memory.remember("Use cents.")
    newest, *_, first = memory.log()
    memory.undo()
    for commit, error in (("ab", UsageError), ("zzzzzzz", NotFound), (first.commit, Refused), (newest.commit, Refused)):
        with pytest.raises(error):
            memory.undo(commit)


def test_plain_git_revert_works_on_an_older_commit(memory, store):
    memory.remember("One.")
    memory.remember("Two.")
    git(store, "revert", "--no-edit", "HEAD~")
    assert texts(memory.list()) == ["Two."]
    memory.remember("Three.")
    assert "One." not in (store / "MEMORY.md").read_text()


def test_bare_undo_passes_over_what_git_has_reverted(memory, store):
    memory.remember("One.")
    memory.remember("Two.")
    git(store, "revert", "--no-edit", "HEAD")
    memory.undo()
    assert memory.list() == []


def test_bare_undo_says_that_it_passes_over_a_note_deleted_by_hand(memory, notices):
    memory.remember("One.")
    Path(memory.remember("Two.").path).unlink()
    assert [commit.summary for commit in memory.undo()] == ["Undo: Remember: One."]
    assert "passed over" in notices[-1]


def test_undoing_a_line_typed_into_the_router_keeps_the_generated_ones(memory, store):
    router = store / "MEMORY.md"
    write(router, router.read_text() + "- Typed by hand\n")
    memory.remember("Use cents.")
    memory.undo(memory.log()[1].commit)
    assert "Typed by hand" not in router.read_text()
    assert "Use cents." in router.read_text()


def test_undo_makes_no_store(tmp_path, home):
    with pytest.raises(NotFound, match="nothing to undo"):
        Memory.open(tmp_path).undo()
    assert not (home / "shared").exists()
