"""`doctor` finds each kind of damage, changes nothing unasked, and with `--fix` mends it."""

import os
import shutil
import zlib

import pytest

from mdmem import StoreError
from tests.faults import opened, snapshot_of
from tests.helpers import assert_sound, converse, git, mdmem, mdmem_json, recalled, texts, write

FACTS = ["Invoices go out on the 3rd", "Standup is at 9"]


@pytest.fixture
def filled(memory, store):
    converse(store, "Hello", "Hello.")
    for fact in FACTS:
        memory.remember(fact)
    return store


def backup_of(store):
    return next((store.parent.parent / "home/.mdmem/backups").iterdir())


def overwrite(file, content):
    file.unlink(missing_ok=True)  # git's objects are read-only
    return write(file, content)


def loose(store, name):
    id = git(store, "rev-parse", name)
    return store / ".git/objects" / id[:2] / id[2:]


def standup_blob(store):
    return loose(store, "HEAD:" + git(store, "ls-tree", "-r", "--name-only", "HEAD", "memory").split("\n")[1])


def old_lock(name, content=""):
    return lambda store: os.utime(write(store / ".git" / name, content), (1, 1))


def packed(suffix, change):
    def damage(store):
        git(store, "gc", "-q")
        (file,) = (store / ".git/objects/pack").glob(f"*.{suffix}")
        overwrite(file, change(file.read_bytes()))

    return damage


def problems(memory, **options):
    return [check for check in memory.doctor(**options) if check.fixable or check.status in ("error", "fixed")]


DAMAGE = {
    "index lock": (old_lock("index.lock", "DIRC"), "left behind"),
    "branch lock": (old_lock("refs/heads/main.lock"), "left behind"),
    "torn journal": (lambda store: write(store / ".git/mdmem/journal", '{"parent": "a'), "journal is damaged"),
    "missing blob": (lambda store: standup_blob(store).unlink(), "is missing"),
    "missing old commit": (lambda store: loose(store, "HEAD~2").unlink(), "is missing"),
    "empty commit": (lambda store: overwrite(loose(store, "HEAD"), ""), "damaged"),
    "garbled tree": (lambda store: overwrite(loose(store, "HEAD^{tree}"), "garbage"), "damaged"),
    "altered blob": (lambda store: overwrite(standup_blob(store), zlib.compress(b"blob 2\0no")), "damaged"),
    "cut pack": (packed("pack", lambda data: data[: len(data) // 2]), "damaged"),
    "garbled pack": (packed("pack", lambda data: data[:200] + bytes(60) + data[260:]), "damaged"),
    "cut pack index": (packed("idx", lambda data: data[:100]), "damaged"),
    "no HEAD": (lambda store: (store / ".git/HEAD").unlink(), "damaged"),
    "empty HEAD": (lambda store: write(store / ".git/HEAD", ""), "damaged"),
    "no branch": (lambda store: (store / ".git/refs/heads/main").unlink(), "branch is lost"),
    "empty branch": (lambda store: write(store / ".git/refs/heads/main", ""), "damaged"),
    "garbled branch": (lambda store: write(store / ".git/refs/heads/main", b"\xff" * 41), "damaged"),
    "garbled git settings": (lambda store: write(store / ".git/config", "[core\n\0"), "damaged"),
    "no objects": (lambda store: shutil.rmtree(store / ".git/objects"), "damaged"),
    "no repository": (lambda store: shutil.rmtree(store / ".git"), "is gone"),
    "no store": (shutil.rmtree, "is gone"),
    "garbled git index": (lambda store: write(store / ".git/index", "garbage"), "git's index"),
    "no settings": (lambda store: (store / "mdmem.yaml").unlink(), "mdmem.yaml is missing"),
    "no router": (lambda store: (store / "MEMORY.md").unlink(), "MEMORY.md is behind"),
    "not excluded": (lambda store: write(store.parent / ".git/info/exclude", ""), "does not exclude"),
    "no backup": (lambda store: shutil.rmtree(backup_of(store)), "backup"),
    "damaged backup": (lambda store: standup_blob(backup_of(store)).unlink(), "backup"),
    "transcript not backed up": (lambda store: shutil.rmtree(backup_of(store) / "transcripts"), "backup"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_found_and_mended(filled, project, kind):
    damage, words = DAMAGE[kind]
    history = set(git(filled, "rev-list", "HEAD").split())
    damage(filled)
    before = snapshot_of(project)
    assert words in problems(opened(project))[0].message
    assert snapshot_of(project) == before

    assert {check.status for check in problems(opened(project), fix=True)} == {"fixed"}
    memory = opened(project)
    assert problems(memory) == []
    assert (texts(memory.list()), len(memory.sessions())) == (FACTS, 1)
    assert history <= set(git(filled, "rev-list", "HEAD").split())
    assert_sound(filled)
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("kind", ["empty commit", "garbled tree", "cut pack", "cut pack index", "empty branch"])
def test_a_damaged_store_refuses_writes_and_can_still_be_read(filled, project, kind):
    DAMAGE[kind][0](filled)
    with pytest.raises(StoreError, match="mdmem doctor"):
        opened(project).remember("Use cents.")
    assert FACTS[1] in recalled(opened(project), "standup")


def test_a_sound_store_at_a_glance(filled, memory):
    found = {check.area: check for check in memory.doctor()}
    assert "2 live notes, history sound" in found["project"].message
    assert "1 pending" in found["conversations"].message
    assert (found["index"].status, found["model"].status) == ("ok", "warning")
    assert problems(memory) == []


def test_a_damaged_search_index_is_rebuilt(filled, memory, home):
    memory.index()
    for file in (home / "cache").rglob("*"):
        if file.is_file():
            write(file, "garbage" * 1000)
    assert any("index" in check.message for check in problems(opened(filled), fix=True))
    assert problems(memory) == []
    assert FACTS[1] in recalled(memory, "standup")


def test_the_shared_store_starts_again_from_its_files(memory, home, notices):
    memory.remember("Be brief.", scope="shared")
    loose(home / "shared", "HEAD").unlink()
    assert [check.status for check in problems(memory, fix=True)] == ["fixed"]
    assert any("history starts again" in line for line in notices)
    assert list((home / "backups").glob("damaged-shared-*/objects"))
    assert texts(memory.list()) == ["Be brief."]
    assert_sound(home / "shared")


def test_a_lost_store_with_a_damaged_backup_gives_what_it_can(filled, project):
    standup_blob(backup_of(filled)).unlink()
    git(project, "clean", "-ffdxq")
    with pytest.raises(StoreError, match="doctor --fix"):
        opened(project).remember("Use cents.")
    notices = []
    opened(project, notices).doctor(fix=True)
    assert any("standup" in line and "could not be read" in line for line in notices)
    memory = opened(project)
    assert (texts(memory.list()), len(memory.sessions()), problems(memory)) == (FACTS[:1], 1, [])


def test_a_torn_journal_does_not_cost_the_change_that_it_was_for(filled, memory, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="is committed"):
        patch.setattr("mdmem.store.journal.finish", lambda *_: (filled / "nowhere").stat())
        memory.remember("Use cents.")
    write(filled / ".git/mdmem/journal", "")
    memory.doctor(fix=True)
    assert texts(memory.list()) == [*FACTS, "Use cents."]
    assert_sound(filled)


def test_the_lock_of_a_git_that_has_just_started_is_left(filled, memory):
    lock = write(filled / ".git/index.lock", "")
    assert problems(memory, fix=True) == []
    assert lock.exists()


@pytest.mark.parametrize(
    ("path", "content", "words"),
    [
        ("memory/broken.md", "---\ntags: [one\n---\nA fact\n", "broken.md"),
        ("memory/key.md", "The key is sk-ant-api03-" + "aB3" * 20, "holds a secret"),
        ("handoff.sync-conflict-20260101-120000-ABC.md", "Theirs\n", "unmerged"),
        (".git/MERGE_HEAD", "0" * 40, "middle of a git merge"),
        ("mdmem.yaml", "format: [1\n", "Correct that file"),
    ],
)
def test_what_only_a_person_can_mend_is_named_and_left(filled, project, path, content, words):
    write(filled / path, content)
    assert [check for check in opened(project).doctor(fix=True) if words in check.message and check.status != "fixed"]
    assert (filled / path).read_text() == content


def test_a_copied_note_is_pointed_out(filled, memory):
    shutil.copy(memory.list()[0].path, filled / "memory/copy.md")
    assert any("2 files have the id" in check.message for check in memory.doctor())


@pytest.mark.parametrize("scope", ["project", "shared"])
def test_a_newer_format_is_refused_untouched(filled, memory, project, home, scope):
    id = memory.remember("Be brief.", scope="shared").id
    root = filled if scope == "project" else home / "shared"
    write(root / "mdmem.yaml", "format: 2\n")
    # A change of the newer program's, cut short, and damage that would otherwise be mended.
    write(root / ".git/mdmem/writing", "")
    write(root / ".git/mdmem/journal", "of another kind")
    old_lock("index.lock")(root)
    before = snapshot_of(root)
    commands = {"list": (), "log": (), "undo": (), "init": (), "recall": ("x",), "remember": ("x",), "forget": (id,)}
    for name, arguments in commands.items():
        with pytest.raises(StoreError, match="upgrade mdmem"):
            getattr(opened(project), name)(*arguments)
    (check,) = problems(opened(project), fix=True)
    assert (check.status, "has format 2" in check.message) == ("error", True)
    assert snapshot_of(root) == before


def test_the_command_exits_with_5_until_it_is_mended(filled):
    standup_blob(filled).unlink()
    assert "doctor --fix" in mdmem("doctor", code=5).stderr
    assert "fixed" in [check["status"] for check in mdmem_json("doctor", "--fix")["checks"]]
