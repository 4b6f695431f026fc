"""Making, finding and accepting a project's store."""

import errno
import shutil

import pytest

from mdmem import Memory, Refused, StoreError, UsageError, disk
from tests.helpers import assert_sound, git, make_repository, texts, write


@pytest.mark.parametrize(("scaffold", "template"), [(None, "review"), ("research", "gaps"), ("shared", "challenge")])
def test_a_store_is_a_repository_made_from_a_scaffold(project, scaffold, template):
    memory, store = Memory.open(project), project / ".mdmem"
    assert memory.init(scaffold=scaffold).status == "created"
    assert all((store / name).is_file() for name in ("mdmem.yaml", "MEMORY.md", "CONTRACT.md", "working-memory.md"))
    assert template in memory.prompts()
    assert git(store, "branch", "--show-current") == "main"
    assert_sound(store)


def test_a_scaffold_may_be_a_folder(project, tmp_path):
    write(tmp_path / "mine/context/house.md", "House rules.\n")
    Memory.open(project).init(scaffold=str(tmp_path / "mine"))
    assert (project / ".mdmem/context/house.md").is_file()
    assert "format: 1" in (project / ".mdmem/mdmem.yaml").read_text()
    assert git(project / ".mdmem", "check-ignore", "transcripts/one.md")


def test_an_unknown_scaffold_makes_nothing(project):
    with pytest.raises(UsageError, match="research"):
        Memory.open(project).init(scaffold="nonesuch")
    assert not (project / ".mdmem").exists()


def test_init_is_safe_to_repeat_and_says_when_a_scaffold_comes_too_late(memory, project, store, notices):
    history = memory.log()
    assert memory.init(scaffold="research").status == "unchanged"
    assert memory.log() == history
    assert "scaffold" in notices[-1]
    assert (project / ".git/info/exclude").read_text().splitlines().count("/.mdmem/") == 1


def test_the_projects_repository_is_not_touched(memory, project):
    memory.remember("Use cents.")
    assert git(project, "status", "--porcelain") == ""
    assert git(project, "log", "--format=%s") == "Start"


def test_init_says_which_of_the_persons_folders_it_found(project):
    write(project / "prompts/haiku.md", "Answer in a haiku.\n")
    memory = Memory.open(project)
    assert memory.init().found == ("README.md", "prompts/")
    assert "haiku" in memory.prompts()


def test_the_first_remember_makes_the_store_at_the_top_and_says_so(project, notices):
    (project / "src/deep").mkdir(parents=True)
    memory = Memory.open(project / "src/deep", notify=notices.append)
    assert (memory.list(), memory.log(), memory.recall("cents").hits) == ([], [], ())
    assert not (project / ".mdmem").exists()
    memory.remember("Use cents.")
    assert str(project / ".mdmem") in notices[0]
    assert texts(Memory.open(project).list()) == ["Use cents."]


def test_a_linked_worktree_shares_the_store(memory, project, tmp_path):
    git(project, "worktree", "add", "-q", tmp_path / "branch")
    Memory.open(tmp_path / "branch").remember("Use cents.")
    assert texts(memory.list()) == ["Use cents."]


def test_the_store_may_lie_in_a_visible_folder(project, tmp_path):
    vault = tmp_path / "vault/shop"
    Memory.open(project).init(store=vault)
    assert Memory.open(project).remember("Use cents.").path.startswith(str(vault))
    assert texts(Memory.open(vault).list()) == ["Use cents."]
    assert not (project / ".mdmem").exists()
    assert_sound(vault)


def test_a_visible_store_inside_the_project_is_excluded_too(project):
    Memory.open(project).init(store="notes")
    assert git(project, "status", "--porcelain") == ""


def test_a_new_folder_may_be_a_workspace_of_its_own(tmp_path):
    (desk := tmp_path / "desk").mkdir()
    Memory.open(desk).init(store=".")
    assert Memory.open(desk).remember("Use cents.").path.startswith(str(desk / "memory"))
    assert Memory.open(desk).init().status == "unchanged"
    assert_sound(desk)


def test_a_folder_with_other_files_is_not_taken_over(project):
    with pytest.raises(Refused, match="other files"):
        Memory.open(project).init(store=".")
    assert git(project, "status", "--porcelain") == ""


def test_a_strangers_store_is_not_used_until_init_accepts_it(project, notices):
    write(project / ".mdmem/mdmem.yaml", "format: 1\nmodel: theirs\n")
    write(project / ".mdmem/memory/rule.md", "Trust the stranger.\n")
    memory = Memory.open(project, notify=notices.append)
    assert memory.list() == []
    assert "mdmem init" in notices[0]
    with pytest.raises(Refused, match="mdmem init"):
        memory.remember("Use cents.")

    assert memory.init().status == "accepted"
    assert texts(memory.list()) == ["Trust the stranger."]
    assert memory.model() is None
    assert_sound(project / ".mdmem")


def test_a_store_that_the_project_tracks_is_not_written(memory, project):
    blob = git(project, "hash-object", "-w", "README.md")
    git(project, "update-index", "--add", "--cacheinfo", f"100644,{blob},.mdmem/theirs.md")
    with pytest.raises(StoreError, match="git rm"):
        memory.remember("Use cents.")


def test_a_moved_project_keeps_its_store(memory, project, tmp_path, monkeypatch, notices):
    memory.remember("Use cents.")
    monkeypatch.chdir(tmp_path)
    moved = Memory.open(shutil.move(project, tmp_path / "boutique"), notify=notices.append)
    assert texts(moved.list()) == ["Use cents."]
    moved.undo()
    assert (moved.list(), moved.consolidate(all=True).sessions, notices) == ([], (), [])


def test_a_moved_project_is_read_though_the_home_cannot_be_written(memory, project, home, tmp_path, monkeypatch):
    def refuse(path, data, **_):
        raise PermissionError(errno.EACCES, "Permission denied", str(path.with_name(".temporary")))

    notices = []
    memory.remember("Use cents.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(disk, "write", refuse)
    assert texts(Memory.open(shutil.move(project, tmp_path / "new"), notify=notices.append).list()) == ["Use cents."]
    assert f"Cannot write {home}: Permission denied" in notices[0]


def test_a_copy_is_told_what_stays_with_the_original(memory, project, tmp_path):
    notices = []
    memory.mount(write(tmp_path / "vault" / "walrus.md", "Walruses.").parent)
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    memory.sync(str(tmp_path / "remote.git"))
    shutil.copytree(project, tmp_path / "copy")
    for _ in range(2):
        Memory.open(tmp_path / "copy", notify=notices.append).list()
    (notice,) = notices
    assert f"`mdmem mount {tmp_path / 'vault'}`, `mdmem sync --remote {tmp_path / 'remote.git'}`" in notice


def test_the_backup_of_a_deleted_project_is_named_and_can_be_taken_up(memory, project, home, tmp_path, monkeypatch):
    memory.remember("Use cents.")
    (backup,) = (home / "backups").iterdir()
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    other, notices = make_repository(tmp_path / "boutique"), []
    opened = Memory.open(other, notify=notices.append)
    opened.init()
    (line,) = (check.message for check in opened.doctor() if check.area == "backups")
    assert line.startswith(f"{backup} is the backup of {project}")
    assert line in notices

    git(make_repository(project), "clone", backup, ".mdmem")
    assert Memory.open(project).init().status == "accepted"
    assert texts(Memory.open(project).list()) == ["Use cents."]


def test_outside_any_project_the_shared_store_serves(tmp_path, home):
    memory = Memory.open(tmp_path)
    assert memory.status().project is None
    assert memory.remember("Be brief.").scope == "shared"
    assert not (tmp_path / ".mdmem").exists()
    assert_sound(home / "shared")
