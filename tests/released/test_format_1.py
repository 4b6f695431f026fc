"""A store of format 1, made once and kept. Every later version must open it whole: change no expectation here."""

import shutil
from pathlib import Path

import pytest

from mdmem import Memory, Refused
from tests.helpers import SESSION, add, assert_sound, git, plan, recalled, says, texts, write

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"
PENDING = "2026-07-03-0900-m2p7"
IMPORTED = "2025-01-01-0000-chatgpt-d0f631ca1d"
STAGING = "Staging deploys may go out on any weekday, because rollback is automated."


def files(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path: (folder / path).read_bytes() for path in found if not path.parts[0].startswith(".")}


@pytest.fixture
def store(project, home):
    for name, folder in (("project", project / ".mdmem"), ("shared", home / "shared")):
        git(project, "clone", "-q", "-b", "main", FIXTURE / f"{name}.bundle", folder)
        git(folder, "remote", "remove", "origin")
    shutil.copytree(FIXTURE / "project" / "transcripts", project / ".mdmem" / "transcripts")
    return project / ".mdmem"


@pytest.fixture
def memory(store, notices):
    with Memory.open(notify=notices.append) as opened:
        notices.clear()  # that it was not made on this machine
        assert opened.init().status == "accepted"
        yield opened


def test_opening_it_changes_nothing_and_finds_no_fault(memory, store, home, notices):
    memory.recall("staging")
    assert [check for check in memory.doctor() if check.status == "error"] == []
    assert files(store) == files(FIXTURE / "project")
    assert git(store, "rev-parse", "HEAD") in git(store, "bundle", "list-heads", FIXTURE / "project.bundle")
    assert notices == []
    assert_sound(store, home / "shared")


def test_every_note_has_its_state(memory):
    assert texts(memory.list(scope="project")) == [
        "Café orders are packed on Fridays.",
        "Indent with spaces in this project.",
        "Money is stored in cents.",
        STAGING,
        "The admin port is 8081.",
        "The kiln fires at nine.",
        "The release freeze holds.",
        "The runbook is at https://example.invalid/runbook.",
    ]
    shelves = [f"Shelf {number} is in the cellar." for number in range(1, 201)]
    assert texts(memory.list(scope="shared")) == sorted(["Answer briefly.", "Write British English.", *shelves])
    assert {note.text: note.retired for note in memory.list(archived=True)} == {
        "Staging deploys go out on Tuesdays.": "2026-07-02 superseded by mem_05c0ffee00",
        "The office cat is called Biscuit.": "2026-12-25 forgotten",
        "Invoices are printed on vellum.": "2026-12-25 undone",
        "Passwords rotate at full moon.": "2026-12-25 rejected",
        "The winter sale is on.": None,
        "The admin port is 8080.": None,
    }
    assert {note.id: (note.source, note.confidence, note.proposed.op) for note in memory.review()} == {
        "mem_06c0ffee00": ("assistant", "medium", "add"),
        "mem_07c0ffee00": ("untrusted", "low", "add"),
        "mem_aa00000005": ("agent", "medium", "supersede"),
    }


def test_every_field_is_read(memory):
    expected = {
        "mem_05c0ffee00": {
            "type": "decision",
            "created": "2026-07-02T16:40:00+01:00",
            "source": "user_message",
            "author": "Ann Potter",
            "agent": "chat",
            "confidence": "high",
            "durability": "durable",
            "tags": ("deployment",),
            "entities": ("staging",),
            "files": ("README.md",),
            "supersedes": ("mem_04c0ffee00",),
            "session": SESSION,
            "turn": 1,
            "quote": "Rollback is automated now, so staging deploys may go out on any weekday",
        },
        "mem_06c0ffee00": {"type": "lesson"},
        "mem_08c0ffee00": {"type": "preference", "overrides": ("mem_01c0ffee00",), "source": "manual"},
        "mem_09c0ffee00": {"type": "project", "pinned": True, "durability": "temporary", "expires": "2999-12-31"},
        "mem_0ac0ffee00": {"type": "reference", "agent": "robot"},
        "mem_aa00000001": {"created": "2026-03-14", "source": "import", "locked": True},
        "mem_aa00000002": {"created": "2026-01-05", "expires": "2026-01-31"},
        "mem_1ed3c25e37": {"text": "Café orders are packed on Fridays."},  # a bare file: its id comes from its path
    }
    for id, values in expected.items():
        assert {name: getattr(memory.show(id), name) for name in values} == values
    assert memory.show("mem_aa00000001").extra["zip"] == "01234"


def test_its_pages_are_searched_and_what_is_hidden_stays_hidden(memory):
    for word in ("Celadon", "kickwheel", "pugmill", "sawdust", "drill", "glaze order", "Shelf 137"):
        assert word in recalled(memory, word, gate=False)
    for word in ("marmalade", "walrus", "Tuesdays", "Biscuit", "vellum", "9090", "8080", "tabs"):
        assert word not in recalled(memory, word, gate=False)
    assert "Tuesdays" in recalled(memory, "staging deploys", as_of="2026-06-15")


def test_what_is_loaded_first_is_loaded(memory):
    loaded = Memory.open(agent="robot").context().text
    for words in ("Checkout rewrite", "Deploy to staging", "sawdust", "release freeze", "British English"):
        assert words in loaded
    assert {"review", "standup", "challenge"} <= memory.prompts().keys()


def test_its_conversations_are_read(memory):
    found = [(talk.session, talk.turns, talk.through) for talk in memory.sessions()]
    assert found == [(SESSION, 4, 4), (PENDING, 2, 0)]
    assert "walrus" in recalled(memory, "walrus", untrusted=True)
    done = memory.consolidate(plan=plan(add("Is the glaze order in?"), session=PENDING))
    assert (done.sessions, memory.status().pending) == ((PENDING,), ())


def test_its_history_is_read_and_can_be_undone(memory):
    history = memory.log(limit=None)
    assert [sum(commit.scope == scope for commit in history) for scope in ("project", "shared")] == [17, 6]
    (learned,) = memory.log("05c0")
    assert (learned.author, learned.commit) == ("Ann Potter", memory.show("05c0").commit)
    memory.undo(learned.commit)
    assert "Staging deploys go out on Tuesdays." in texts(memory.list(type="decision"))
    assert STAGING not in texts(memory.list())


def test_it_takes_new_changes(memory, store, home):
    memory.accept("mem_aa00000005")
    memory.remember("Shelf 201 is in the attic.", scope="shared")
    assert "The admin port is 9090." in (store / "MEMORY.md").read_text("utf-8")
    assert not says("8081", (store / "MEMORY.md").read_text("utf-8"))
    assert "Shelf 201" in (home / "shared" / "maps" / "preference.md").read_text()
    with pytest.raises(Refused, match="locked"):
        Memory.open(agent="robot").forget("mem_aa00000001")
    assert_sound(store, home / "shared")


class TestOnceCurated:
    """The same store after release 0.1.0 gathered a board, dismissed a finding and imported a conversation."""

    @pytest.fixture
    def store(self, store):
        git(store, "pull", "-q", "--ff-only", FIXTURE / "curated.bundle", "main")
        shutil.copytree(FIXTURE / "curated" / "transcripts", store / "transcripts", dirs_exist_ok=True)
        return store

    def test_opening_it_changes_nothing_and_finds_no_fault(self, memory, store, notices):
        memory.recall("staging")
        assert [check for check in memory.doctor() if check.status == "error"] == []
        assert files(store) == files(FIXTURE / "project") | files(FIXTURE / "curated")
        assert notices == []
        assert_sound(store)

    def test_a_dismissed_finding_stays_dismissed(self, memory, store):
        def broken_links():
            return {finding.id for finding in memory.tidy().findings if finding.kind == "link"}

        assert broken_links() == {"link-9fcc5f61"}
        (store / "dismissed" / "link-226add73").unlink()
        assert broken_links() == {"link-9fcc5f61", "link-226add73"}

    def test_a_deleted_card_does_not_come_back(self, memory, store):
        assert memory.kanban().added == ()
        assert "Céladon" not in (store / "planning" / "kanban.md").read_text("utf-8")
        (store / "planning" / "gathered.jsonl").unlink()
        assert memory.kanban().added == ("84919a",)

    def test_nor_does_it_with_a_word_less(self, memory, store):
        write(store / "context" / "firing.md", "- [ ] Don't fire “Céladon” before Friday\n")
        assert memory.kanban().added == ()

    def test_a_card_still_follows_its_source(self, memory, store):
        page = store / "context" / "studio.md"
        write(page, page.read_text("utf-8").replace("[ ] E-mail", "[x] E-mail"))
        assert {card.id for card in memory.kanban().cards if card.done} >= {"bf649d", "e5940b"}

    def test_importing_the_same_export_again_adds_nothing(self, memory, store):
        before = files(store)
        done = memory.import_(FIXTURE / "export")
        assert (done.sessions, done.turns, done.unchanged) == (0, 0, 1)
        assert files(store) == before

    def test_an_imported_conversation_is_searched_and_is_not_pending(self, memory):
        assert "slower cooling" in recalled(memory, "Céladon glaze cooling", gate=False)
        assert [talk.session for talk in memory.sessions() if talk.imported] == [IMPORTED]
        assert memory.status().pending == (PENDING,)
