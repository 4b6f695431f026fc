"""Notes that the code has outgrown: `tidy` finds them, and `recall` marks them without it."""

import os
import time
from datetime import UTC, datetime

import pytest

from mdmem import Memory
from mdmem.text import mentions
from tests.helpers import git, write

DAY = 86400
BILLING = """\
def charge_card(customer, amount):
    receipt = gateway.charge(customer.card, amount, currency='eur')
    ledger.append(receipt)
    return receipt

def refund_order(order):
    return gateway.refund(order.receipt)
"""
REWRITTEN = "class Invoices:\n    def send(self, account):\n        queue.publish(Invoice.of(account))\n"


@pytest.fixture(autouse=True)
def long_git_deadlines(monkeypatch):
    """A busy machine must not turn a mark into a warning that git is slow."""
    monkeypatch.setattr("mdmem.recall.staleness.RECALL_SECONDS", 60)
    monkeypatch.setattr("mdmem.recall.staleness._SLOW_SECONDS", 60)


def commit(folder, days_ago=0.0):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time() - days_ago * DAY)} +0000")
        git(folder, "add", "-A")
        git(folder, "commit", "-qm", "Work")


def note(folder, words, files=""):
    """Made five days ago."""
    created = datetime.fromtimestamp(int(time.time()) - 5 * DAY, UTC).isoformat()
    write(folder / ".mdmem" / "memory" / "note.md", f"---\ncreated: {created}\nfiles: [{files}]\n---\n{words}\n")


def reasons(memory):
    return [finding.reason for finding in memory.tidy(merges=False).findings if finding.kind == "outgrown"]


def marks(memory):
    (hit,) = (hit for hit in memory.recall("payments").hits if hit.id)
    return [mark for mark in hit.marks if "stale" in mark]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """With code that is ten days old."""
    folder = tmp_path / "shop"
    write(folder / "src" / "billing.py", BILLING)
    write(folder / "README.md", "# shop\n")
    git(folder, "init", "-q", "-b", "main")
    commit(folder, 10)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def billing(project):
    return project / "src" / "billing.py"


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(
    ("words", "change", "reason"),
    [
        ("Payments are in src/billing.py.", lambda file: file.unlink(), "src/billing.py was removed"),
        ("Payments are in billing.py.", lambda file: file.unlink(), "billing.py was removed"),
        ("src/billing.py is used to take payments.", lambda file: file.unlink(), "src/billing.py was removed"),
        (
            "Payments are in src/billing.py.",
            lambda file: git(file.parent, "mv", "billing.py", "pay.py"),
            "src/billing.py was renamed to src/pay.py",
        ),
        (
            "Payments are in src/billing.py.",
            lambda file: write(file, REWRITTEN),
            "src/billing.py has been largely rewritten",
        ),
        (
            "Payments go through charge_card.",
            lambda file: write(file, BILLING.replace("charge_card", "pay")),
            "charge_card is no longer in the code",
        ),
    ],
)
def test_recall_marks_the_note_at_once(memory, project, billing, words, change, reason, committed):
    note(project, words)
    assert marks(memory) == []
    change(billing)
    if committed:
        commit(project)
    assert marks(memory) == [f"possibly stale: {reason}"]
    assert reasons(memory) == [f"{reason} since this was noted."]


def test_the_mark_goes_when_the_file_comes_back(memory, project, billing):
    note(project, "Payments are in src/billing.py.")
    billing.unlink()
    assert marks(memory)
    write(billing, BILLING)
    assert marks(memory) == []


@pytest.mark.parametrize(
    "content",
    [
        BILLING.replace("(", "(\n\t").replace(", ", ",\n\t").replace("'", '"').replace("\n", "\r\n"),
        BILLING.replace("ledger.append", "journal.record"),
        BILLING + REWRITTEN * 5,
    ],
    ids=["reformatted", "edited", "grown"],
)
def test_a_file_that_still_says_the_same_is_left_alone(memory, project, billing, content):
    note(project, "Payments are in src/billing.py, in `charge_card`.")
    write(billing, content)
    commit(project)
    assert reasons(memory) == []


@pytest.mark.parametrize(
    "words",
    [
        "We deleted src/billing.py, and charge_card with it.",
        "Payments used to be in billing.py.",
        "Payments need Node.js and/or GitHub.",
        "Payments are explained at https://example.invalid/src/billing.py.",
        "Payments will be in src/checkout.py.",
    ],
)
def test_a_removal_does_not_outdate_these(memory, project, billing, words):
    note(project, words, files="src/billing.py" if "deleted" in words else "")
    billing.unlink()
    commit(project)
    assert reasons(memory) == []


def test_only_the_sentence_that_tells_of_a_removal_is_excused():
    found = mentions.of({"text": "We removed old.py. Use new.py and retry_all if jobs are dropped."})
    assert found == (("new.py",), ("retry_all",))


def test_a_symbol_that_moved_to_another_file_is_still_there(memory, project, billing):
    note(project, "Payments go through charge_card.")
    write(billing, REWRITTEN)
    write(project / "untracked.py", BILLING)
    assert reasons(memory) == []


def test_work_committed_just_after_the_note_is_what_the_note_is_about(memory, project, billing):
    note(project, "Payments are queued in src/billing.py.")
    write(billing, REWRITTEN)
    commit(project, 4.99)
    write(billing, REWRITTEN + "\nRETRIES = 3\n")
    commit(project)
    assert reasons(memory) == []


def test_a_project_in_one_folder_of_a_repository(tmp_path):
    web = write(tmp_path / "all" / "web" / "src" / "billing.py", REWRITTEN).parents[1]
    write(web.parent / "src" / "billing.py", BILLING)
    with Memory.open(web, notify=lambda _: None) as memory:
        memory.init()
        git(web.parent, "init", "-q")
        write(web / ".gitignore", ".mdmem/\n")
        commit(web.parent, 10)
        note(web, "Payments are in src/billing.py.")
        git(web, "mv", "src/billing.py", "src/pay.py")
        assert reasons(memory) == ["src/billing.py was renamed to src/pay.py since this was noted."]


def test_with_no_git_program_only_listed_files_are_checked(memory, project, billing, monkeypatch, tmp_path):
    billing.unlink()
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    note(project, "Payments are in src/billing.py, in charge_card.")
    assert (marks(memory), reasons(memory)) == ([], [])
    note(project, "Payments are taken at once.", files="src/billing.py")
    assert marks(memory) == ["possibly stale: src/billing.py is not there"]


def test_a_repository_with_no_commit(tmp_path, notices):
    folder = write(tmp_path / "new" / "src" / "billing.py", BILLING).parents[1]
    git(folder, "init", "-q")
    with Memory.open(folder, notify=notices.append) as memory:
        memory.init()
        notices.clear()
        note(folder, "Payments are in src/billing.py and other.py, in charge_card and never_written.")
        assert (marks(memory), reasons(memory), notices) == ([], [], [])


def snapshot(folder):
    files = (file for file in (folder / ".git").rglob("*") if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def test_the_repository_is_not_written_not_even_by_its_filters(memory, project, billing):
    write(project / ".gitattributes", "*.py filter=store\n")
    commit(project, 9)
    git(project, "config", "filter.store.clean", "tee .git/stored")
    git(project, "config", "filter.store.required", "true")
    note(project, "Payments go through charge_card, says README.md.")
    write(billing, REWRITTEN)
    os.utime(project / "README.md", (1, 1))  # `git status` would now refresh the index
    before = snapshot(project)
    assert marks(memory) and reasons(memory)
    assert snapshot(project) == before


def test_a_partial_clone_fetches_nothing(project, billing, tmp_path):
    billing.unlink()
    write(project / "src" / "invoices.py", REWRITTEN)
    commit(project, 1)
    git(project, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", project.as_uri(), "partial")
    with Memory.open(tmp_path / "partial", notify=lambda _: None) as memory:
        memory.init()
        note(tmp_path / "partial", "Payments are in src/billing.py, in charge_card.")
        before = snapshot(tmp_path / "partial")
        assert reasons(memory) == ["src/billing.py was removed since this was noted."]
    assert snapshot(tmp_path / "partial") == before
