"""A project keeps its memory, mounts and remote wherever it goes, and nothing else at its path gets them."""

import shutil
from pathlib import Path

import pytest

from mdmem import Memory
from tests.helpers import git, make_repository, mdmem, texts, write

FACT = "The first client pays late."


def opened(folder):
    return Memory.open(folder)


@pytest.fixture
def work(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    write(tmp_path / "vault/kiln.md", "Kilns fire at nine.\n")
    memory = opened(make_repository(tmp_path / "work"))
    memory.remember(FACT)
    memory.mount(tmp_path / "vault")
    mdmem("-C", tmp_path / "work", "sync", "--remote", tmp_path / "remote.git")
    return tmp_path / "work"


def is_whole(folder):
    memory = opened(folder)
    return texts(memory.list()) == [FACT] and bool(memory.recall("kilns").hits) and len(memory.sync()) == 1


def lines(home):
    return sorted(
        line.split("**")[1] for line in (home / "shared/working-memory.md").read_text().split("\n") if "**" in line
    )


@pytest.mark.parametrize("is_from_the_last_release", [False, True])
def test_another_repository_at_its_old_path_gets_nothing_of_it(work, home, is_from_the_last_release):
    if is_from_the_last_release:
        shutil.rmtree(home / "state/projects")
    moved = work.rename(work.with_name("moved"))
    opened(make_repository(work)).remember("The second client is being sold.")
    assert texts(opened(work).list()) == ["The second client is being sold."]
    assert not opened(work).sync() and not opened(work).recall("kilns").hits
    assert is_whole(moved)


@pytest.mark.parametrize("is_the_same_project", [False, True])
def test_a_new_repository_around_its_store_is_asked_about(work, is_the_same_project):
    shutil.rmtree(work / ".git")
    write(work / "other.md", "Another client.")
    git(work, "init", "-q", "-b", "main")
    git(work, "add", "other.md")
    git(work, "commit", "-qm", "Start anew")
    assert "earlier repository" in mdmem("-C", work, "remember", "The second client is being sold.", code=3).stderr
    mdmem("-C", work, "kanban", "add", "Send the merger papers", code=3)
    work = work.rename(work.with_name("renamed"))
    for _ in range(2):
        assert not opened(work).list() and not opened(work).sync()
    if is_the_same_project:
        assert opened(work).init().status == "accepted"
        assert is_whole(work) and ".mdmem" not in git(work, "status", "--porcelain")
    else:
        (work / ".mdmem").rename(work.with_name("old-memory"))
        assert opened(work).init().status == "created" and not opened(work).list() and not opened(work).sync()


def test_a_fresh_clone_of_the_same_history_around_its_store_is_not(work, tmp_path):
    git(tmp_path, "clone", "work", "clone")
    shutil.rmtree(work / ".git")
    (tmp_path / "clone/.git").rename(work / ".git")
    assert is_whole(work)


def test_a_link_left_behind_makes_no_copy(work):
    work.symlink_to(work.rename(work.with_name("disk")))
    assert is_whole(work)


def test_a_new_clone_at_its_path_is_the_same_project(work, tmp_path):
    git(tmp_path, "clone", "--bare", "work", "origin.git")
    git(work, "remote", "add", "origin", tmp_path / "origin.git")
    opened(work).list()
    shutil.rmtree(work)
    git(tmp_path, "clone", (tmp_path / "origin.git").as_uri(), "work")
    assert opened(work).init().status == "restored" and is_whole(work)


def test_another_project_from_the_same_template_is_not(work, tmp_path):
    work.rename(work.with_name("template"))
    git(tmp_path, "clone", "template", "work")
    assert opened(work).init().status == "created"


def test_moved_and_then_cleaned_it_is_restored_where_it_is(work):
    moved = work.rename(work.with_name("moved"))
    git(moved, "clean", "-ffdx")
    assert opened(moved).init().status == "restored" and is_whole(moved)


def test_a_store_that_lies_elsewhere_follows_its_project_and_not_the_path(tmp_path):
    mdmem("-C", first := make_repository(tmp_path / "first"), "init", "--store", tmp_path / "store")
    opened(first).remember(FACT)
    moved = first.rename(tmp_path / "moved")
    assert not opened(make_repository(first)).list()
    assert texts(opened(moved).list()) == [FACT]
    assert not opened(Path(shutil.copytree(moved, tmp_path / "copy"))).list()


def test_each_project_has_a_line_of_its_own_that_follows_its_name(tmp_path, home):
    for client in "ab":
        mdmem("-C", make_repository(tmp_path / client / "api"), "handoff", "--next", f"Work for {client}")
    assert lines(home) == ["a/api", "b/api"]
    mdmem("-C", (tmp_path / "a/api").rename(tmp_path / "a/billing"), "handoff", "--next", "More")
    assert lines(home) == ["api", "billing"]


def test_nor_is_one_that_shares_only_its_upstream(tmp_path):
    template, folder = make_repository(tmp_path / "template"), tmp_path / "work"
    for client in ("first", "second"):
        git(tmp_path, "clone", "-o", "upstream", template, folder)
        git(folder, "remote", "add", "origin", f"https://example.invalid/{client}")
        assert opened(folder).init().status == "created"
        folder.rename(tmp_path / client)


def test_a_store_of_the_last_release_that_lies_elsewhere_is_not_given_to_a_newer_repository(tmp_path, home):
    mdmem("-C", first := make_repository(tmp_path / "first"), "init", "--store", tmp_path / "store")
    opened(first).remember(FACT)
    for is_replaced in (False, True):
        shutil.rmtree(home / "state/projects")
        if is_replaced:
            make_repository(first.rename(tmp_path / "moved").with_name("first"))
        assert texts(opened(first).list()) == [FACT] * (not is_replaced)


def test_a_deleted_projects_line_does_not_pass_for_the_next_ones(work, home):
    opened(work).handoff(next=["Bill the first client"])
    shutil.rmtree(work)
    opened(make_repository(work)).init()
    assert lines(home) == ["work, moved or deleted"]


def test_a_model_is_told_that_a_project_is_gone(work, tmp_path):
    opened(work).handoff(next=["Bill the first client"])
    other = opened(make_repository(tmp_path / "other"))
    assert "deleted" not in other.context("hello").text
    shutil.rmtree(work)
    assert "Bill the first client (its folder has been moved or deleted)" in other.context("hello").text
