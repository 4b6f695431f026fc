"""Ids and digests that are worked out from words and then stored. If one changes, old stores no longer match.

The values are those of release 0.1.0: change no expectation here.
"""

import json
import re

import pytest

from mdmem import Memory
from tests.helpers import git, write

PLAIN = "The kiln fires at nine."
CURLY = "Zoë’s “Céladon” isn’t ‘food-safe’!"
LINKED = "Never  glaze [[Wheels|the wheel]] on the ﬁrst STRASSE, or Straße…"


@pytest.mark.parametrize(
    ("path", "id"),
    [
        ("memory/project/kiln.md", "mem_b7f5463067"),
        ("archive/project/kiln.md", "mem_b7f5463067"),
        ("memory/Zoë’s Café.md", "mem_d23a0c2649"),
        ("memory/Zoe\u0308’s Cafe\u0301.md", "mem_d23a0c2649"),
    ],
)
def test_a_bare_note(memory, store, path, id):
    write(store / path, PLAIN)
    assert [note.id for note in memory.list(archived=path.startswith("archive"))] == [id]


@pytest.mark.parametrize(
    ("text", "id"), [(PLAIN, "mem_8ff9d6c167"), (CURLY, "mem_8f3e9d1ab3"), (LINKED, "mem_1a7c173814")]
)
def test_an_agents_line(memory, text, id):
    assert Memory.open(agent="robot").remember(text, own=True).id == id


def test_an_agents_line_written_by_hand_in_the_shared_store(memory, home):
    memory.remember("Answer briefly.", scope="shared")
    file = write(home / "shared/agents/robot/memory.md", f"- {PLAIN}\n")
    Memory.open(agent="robot").forget("mem_09f972351e")
    assert not file.exists() or PLAIN not in file.read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "shared", "id"),
    [
        (PLAIN, False, "mem_d7cb71256e"),
        (PLAIN, True, "mem_d2f5d6c2bd"),
        (CURLY, False, "mem_ae1a45505f"),
        (LINKED, False, "mem_97abded2b2"),
    ],
)
def test_an_imported_memory(memory, text, shared, id):
    memory.import_(text=f"- {text}\n", shared=shared)
    assert [note.id for note in [*memory.list(), *memory.review()]] == [id]


def test_an_imported_memory_that_names_its_origin(memory, tmp_path):
    header = "---\nname: kiln\ntype: project\noriginSessionId: s1\n---\n"
    memory.import_(write(tmp_path / "memory/kiln.md", header + CURLY).parent)
    assert [note.id for note in [*memory.list(), *memory.review()]] == ["mem_ae1a45505f03289edf"]


def test_an_imported_conversation_with_no_id(memory, store, tmp_path):
    said = [("user", CURLY), ("assistant", LINKED), ("user", CURLY)]
    messages = [{"role": role, "content": words} for role, words in said]
    memory.import_(write(tmp_path / "messages.json", json.dumps(messages)))
    assert copied(store) == "json-61b75293-ab071a7c: 61b75293 4103feab 3e3399bd"


def test_an_imported_conversation_with_an_id(memory, store, tmp_path):
    message = {"role": "user", "content": CURLY}
    record = {"type": "user", "sessionId": "s1", "uuid": "u0", "parentUuid": None, "message": message}
    memory.import_(write(tmp_path / "s1.jsonl", json.dumps(record) + "\n"))
    assert copied(store) == "claude-code-3d94ef307a: 84f9db07"


def copied(store):
    """The end of the transcript's name, which starts with a local time, and the keys of its messages."""
    (file,) = store.glob("transcripts/*.md")
    keys = re.search(r"<!-- copied: (.*) -->", file.read_text("utf-8"))[1]
    return f"{file.stem[16:]}: {keys}"


def test_findings(memory, store):
    write(store / "memory/a.md", f"---\ncreated: 2026-01-01\n---\n{CURLY}")
    write(store / "memory/b.md", f"---\ncreated: 2026-01-02\n---\n{CURLY}")
    write(store / "memory/c.md", "---\ncreated: 2026-01-03\n---\nThe shop is open on Sundays.")
    write(store / "memory/d.md", "---\ncreated: 2026-01-04\n---\nThe shop is not open on Sundays.")
    write(store / "memory/e.md", "---\nexpires: 2020-01-31\n---\nThe winter sale is on.")
    write(store / "context/studio.md", "See [[Zoë’s Café|the café]].")
    assert {finding.id for finding in memory.tidy().findings} >= {
        "contradiction-31eabb9c",
        "duplicate-77ae56a0",
        "expired-f29b31aa",
        "link-acdfd5fe",
    }


def test_a_finding_about_the_code(memory, project, store):
    write(project / "src/kiln.py", "HEAT = 1200\n")
    git(project, "add", "src")
    git(project, "commit", "-qm", "Add the kiln")
    id = memory.remember("The heat is set in src/kiln.py.").id
    (file,) = store.glob("memory/*/*.md")
    write(file, file.read_text("utf-8").replace(id, "mem_aa00000001"))
    git(project, "rm", "-q", "src/kiln.py")
    git(project, "commit", "-qm", "Drop the kiln")
    assert {finding.id for finding in memory.tidy().findings} >= {"outgrown-622666b3"}


def test_a_proposal_names_its_finding_and_the_words_that_it_saw(memory, store):
    write(store / "memory/a.md", "---\ncreated: 2026-01-03\n---\nZoë’s “Café” is open on Sundays.")
    write(store / "memory/b.md", "---\ncreated: 2026-01-04\n---\nZoë’s “Café” is not open on Sundays.")
    memory.tidy(apply=True)
    (proposal,) = [note for note in memory.review() if "against" in note.extra]
    assert (proposal.extra["finding"], proposal.extra["seen"]) == ("contradiction-77ae56a0", "words-210e24d0")


@pytest.mark.parametrize(
    ("words", "digests"),
    [
        ("Order more cobalt oxide from Stoke", "e5940b 8264f9419371 e5940b97e3b6 ~ 1acf791e88bf c45810d3fa7b"),
        (
            "Don’t fire the “Céladon” batch before Friday",
            "84919a 924b7a78faa4 84919ab54596 ~ 9d69c2c4d9d0 bd59959d0caf",
        ),
        ("Do not fire the batch", "fe8ebf d51957407136 fe8ebf63dba4"),
        ("Fire the batch", "9aa7f0 7a9fb72fead5 9aa7f0f1478b"),
        (
            "E-mail Zoë about the cracked [[wheels|wheel]] invoice",
            "bf649d ebdebcfa9166 bf649d75a1bb ~ 3eadbeb73c2a 576fee36d714",
        ),
        (
            "Maybe look into upgrading kilns to 2.5 #studio 📅 2999-01-01",
            "75ba72 21662cf238a1 75ba72aab9c5 ~ 5f8afaa46c5b 65151cd7cefa",
        ),
        ("“Do it”!", "2a6c1a 71cd0e18551c 2a6c1a79c42e"),
        ("窯を修理する", "83de5b e37e481e437a 83de5bee62cd"),
    ],
)
def test_a_gathered_card(memory, store, words, digests):
    write(store / "context/studio.md", f"- [ ] {words}\n")
    (card,) = memory.kanban().cards
    trace = gathered_record(store)
    assert " ".join([card.id, trace["written"], *trace["gists"], "~", *trace.get("near", ())]).strip(" ~") == digests
    assert (trace["id"], trace["lane"], trace["origin"]) == (card.id, "29a736c6c6e2", "890f27083073")


def test_a_card_that_follows_a_note(memory, store):
    write(store / "memory/kiln.md", "- [ ] Mend the pugmill\n")
    memory.kanban()
    assert gathered_record(store)["origin"] == "note-448b16306cf5"


def test_a_card_added_by_hand(memory):
    assert [card.id for card in memory.add_card("Ask Zoë why it won’t set").cards] == ["7197d4"]


def gathered_record(store):
    return json.loads((store / "planning/gathered.jsonl").read_text("utf-8"))
