"""Whatever state the person's own repository is in, mdmem changes nothing in it and still works."""

import os
import shutil
import subprocess

import pytest

from mdmem import NotFound, StoreError
from mdmem.store import outer
from tests.faults import opened, snapshot_of
from tests.helpers import SESSION, add, assert_sound, converse, git, make_repository, mdmem, plan, texts, write


def commit(project, text, name="README.md"):
    write(project / name, text)
    git(project, "add", name)
    git(project, "commit", "-qm", text)


def staged_work(project):
    write(project / "staged.txt", "staged\n")
    git(project, "add", "staged.txt")
    write(project / "staged.txt", "and changed again\n")


def stash(project):
    write(project / "README.md", "stashed\n")
    git(project, "stash", "-q")


def stopped(command):
    def state(project):
        git(project, "switch", "-qc", "side")
        commit(project, "side")
        git(project, "switch", "-q", "main")
        commit(project, "main")
        assert subprocess.run(["git", "-C", project, command, "side"], capture_output=True).returncode

    return state


def hooks(project):
    """A hook that ran would leave a file in the project."""
    for folder in ("hooks", "../../template/hooks"):
        for name in ("pre-commit", "commit-msg", "post-commit", "reference-transaction", "pre-auto-gc"):
            write(project / ".git" / folder / name, f"#!/bin/sh\ntouch '{project}/ran'\nexit 1\n").chmod(0o755)
    git(project, "config", "--global", "core.hooksPath", project / ".git/hooks")
    git(project, "config", "--global", "init.templateDir", project.parent / "template")


def settings(**values):
    def state(project):
        for key, value in values.items():
            git(project, "config", "--global", key.replace("_", "."), value)

    return state


def sparse(project):
    (project / "src").mkdir()
    commit(project, "code", "src/a.py")
    git(project, "sparse-checkout", "set", "--sparse-index", "docs")
    git(project, "update-index", "--index-version=4")


def sha256(project):
    shutil.rmtree(project / ".git")
    git(project, "init", "-q", "--object-format=sha256")
    commit(project, "again")
    git(project, "update-index", "--index-version=4")


def no_commit(project):
    shutil.rmtree(project / ".git")
    git(project, "init", "-q", "--template=")


STATES = {
    "staged work": staged_work,
    "a stash": stash,
    "a stopped rebase": stopped("rebase"),
    "a stopped merge": stopped("merge"),
    "a detached head": lambda project: git(project, "switch", "-q", "--detach"),
    "git at work": lambda project: write(project / ".git/index.lock", ""),
    "hooks": hooks,
    "signing": settings(commit_gpgsign="true", gpg_program="false", user_signingkey="none"),
    "other defaults": settings(
        core_autocrlf="true",
        init_defaultBranch="trunk",
        init_defaultObjectFormat="sha256",
        init_defaultRefFormat="reftable",
    ),
    "a split index": lambda project: git(project, "update-index", "--split-index", "--index-version=4"),
    "a sparse checkout": sparse,
    "SHA-256": sha256,
    "no commit": no_commit,
}


def work(folder, store):
    """Each kind of write."""
    memory = opened(folder)
    memory.forget(memory.remember("Standup is at 9").id)
    memory.undo()
    converse(store, "Invoices go out on the 3rd", "Noted.")
    memory.consolidate(plan=plan(add("Invoices go out on the 3rd")))
    assert texts(memory.list()) == ["Invoices go out on the 3rd", "Standup is at 9"]
    assert not [check for check in memory.doctor(fix=True) if check.fixable or check.status in ("error", "fixed")]


def theirs(project):
    files = snapshot_of(project)
    return {path: data for path, data in files.items() if ".mdmem/" not in path and not path.endswith("info/exclude")}


@pytest.fixture(autouse=True)
def packing_after_every_write(monkeypatch):
    """That is when the git program runs, with the person's settings."""
    monkeypatch.setattr("mdmem.store.objects.LOOSE_OBJECTS", -1)


@pytest.mark.parametrize("state", STATES)
def test_nothing_of_yours_changes(project, state):
    STATES[state](project)
    status, before = git(project, "status", "--porcelain"), theirs(project)
    work(project, project / ".mdmem")
    assert theirs(project) == before
    assert git(project, "status", "--porcelain") == status
    assert git(project / ".mdmem", "branch", "--show-current") == "main"
    assert_sound(project / ".mdmem")


def test_inside_one_of_your_hooks(project, monkeypatch):
    """git gives a hook variables that point at your repository."""
    before, places = theirs(project), {"DIR": "", "INDEX_FILE": "index", "OBJECT_DIRECTORY": "objects"}
    with monkeypatch.context() as patch:
        for name, path in places.items():
            patch.setenv(f"GIT_{name}", str(project / ".git" / path))
        patch.setenv("GIT_WORK_TREE", str(project))
        work(project, project / ".mdmem")
    assert theirs(project) == before
    assert_sound(project / ".mdmem")


def test_without_the_git_program(project, monkeypatch):
    git(project, "update-index", "--index-version=4")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        work(project, project / ".mdmem")
        shutil.rmtree(project / ".mdmem")
        assert opened(project).init().status == "restored"
        assert any("git program is missing" in check.message for check in opened(project).doctor())
    assert_sound(project / ".mdmem")


@pytest.mark.parametrize("written", ["", "[user]\n\temail = only@example.invalid\n", "[user\n"])
def test_without_a_git_identity_the_login_serves(project, home, written):
    write(home.parent / ".gitconfig", written)
    work(project, project / ".mdmem")
    assert {change.author for change in opened(project).log()} == {outer.login()}
    assert (home.parent / ".gitconfig").read_text() == written


def test_a_linked_worktree_writes_to_the_main_store(project, tmp_path):
    git(project, "worktree", "add", "-q", linked := tmp_path / "linked")
    before = theirs(project), snapshot_of(linked)
    work(linked, project / ".mdmem")
    assert (theirs(project), snapshot_of(linked)) == before
    git(project, "worktree", "remove", linked)
    assert len(opened(project).list()) == 2


def test_a_submodule_and_its_worktrees_have_one_store(project, tmp_path):
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", make_repository(tmp_path / "lib"))
    git(project, "commit", "-qm", "Add lib")
    git(project / "lib", "worktree", "add", "-q", tmp_path / "linked")
    before = theirs(project)
    work(project / "lib", project / "lib/.mdmem")
    assert theirs(project) == before
    assert git(project, "status", "--porcelain") == ""
    assert len(opened(tmp_path / "linked").list()) == 2


def test_your_own_exclusions_are_kept(project):
    exclude = write(project / ".git/info/exclude", "*.log")
    opened(project).init()
    assert exclude.read_text() == "*.log\n/.mdmem/\n"


@pytest.mark.parametrize("form", ["--index-version=4", "--split-index"])
def test_tracked_files_are_noticed_in_any_form_of_index(memory, project, form):
    blob = git(project, "hash-object", "-w", "README.md")
    git(project, "update-index", "--add", "--cacheinfo", f"100644,{blob},.mdmem/theirs.md")
    git(project, "update-index", form)
    with pytest.raises(StoreError, match="git rm"):
        memory.remember("Use cents.")


def test_memory_outlives_what_you_do_with_git(memory, project, store):
    memory.remember("Use cents.")
    for command in ("switch -qc side", "add -A", "stash -q --all", "reset -q --hard", "clean -fdxq", "switch -q main"):
        git(project, *command.split())
        assert texts(opened(project).list()) == ["Use cents."]
    assert_sound(store)


def test_after_git_clean_everything_comes_back(memory, project, store):
    converse(store, "Hello", "Hello.")
    write(store / "context/house.md", "House rules.\n")
    memory.remember("Standup moved to 10", supersedes=memory.remember("Standup is at 9").id)
    memory.remember("From a web page", untrusted=True)
    files = {path: data for path, data in snapshot_of(store).items() if not path.startswith(".git/")}
    history = memory.log()
    git(project, "clean", "-ffdxq")

    assert "mdmem init" in mdmem("list").stderr
    assert not store.exists()
    assert "restored" in mdmem("remember", "Standup moved to 10").stderr
    assert {path: data for path, data in snapshot_of(store).items() if not path.startswith(".git/")} == files
    assert opened(project).log() == history
    assert_sound(store)


def test_a_program_that_is_running_restores_the_store_too(memory, project, notices):
    memory.remember("Standup is at 9")
    git(project, "clean", "-ffdxq")
    memory.remember("Use cents.")
    assert texts(memory.list()) == ["Standup is at 9", "Use cents."]
    assert any("restored" in line for line in notices)


def test_a_chat_that_outlives_git_clean_loses_no_turn(memory, project, store, model):
    memory.remember("Standup is at 9")
    chat = memory.conversation()
    for said in ("Before the clean", "After the clean"):
        model.say("Noted.")
        chat.send(said)
        if said.startswith("Before"):
            git(project, "clean", "-ffdxq")
    opened(project).init()
    assert texts(opened(project).list()) == ["Standup is at 9"]
    kept = "".join(file.read_text() for file in (store / "transcripts").iterdir())
    assert "Before the clean" in kept and "After the clean" in kept
    assert_sound(store)


def test_a_hand_edit_reaches_the_backup_though_the_command_is_refused(memory, project, store):
    write(store / "memory/typed.md", "Typed by hand\n")
    with pytest.raises(NotFound, match="nothing to undo"):
        memory.undo()
    git(project, "clean", "-ffdxq")
    memory.init()
    assert texts(memory.list()) == ["Typed by hand"]


def test_the_backup_only_moves_forward(memory, store, home):
    converse(store, "Hello", "Hello.")
    memory.remember("Standup is at 9")
    git(store, "reset", "-q", "--hard", "HEAD~")
    os.remove(store / f"transcripts/{SESSION}.md")
    memory.remember("Use cents.")
    (backup,) = (home / "backups").iterdir()
    assert "Standup is at 9" in git(backup, "log", "--all", "--format=%s")
    assert (backup / f"transcripts/{SESSION}.md").exists()


def test_a_backup_that_cannot_be_written_is_reported_and_costs_no_write(memory, home, notices):
    shutil.rmtree(home / "backups")
    write(home / "backups", "a file in its place")
    assert memory.remember("Use cents.").status == "added"
    assert "backup" in notices[-1]
