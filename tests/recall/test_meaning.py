"""Search by meaning, with the real embedding model."""

import pytest

from mdmem import Memory, ModelError
from mdmem.recall import search
from mdmem.recall.request import Request
from tests.helpers import add, converse, plan, recalled, write
from tests.recall.test_history import commit

pytestmark = pytest.mark.semantic

FACTS = ["My car is a blue hatchback", "Invoices go out on the third", "The office dog is called Biscuit"]


@pytest.fixture
def embedded(memory, notices):
    for fact in FACTS:
        memory.remember(fact)
    assert memory.index().embedded >= len(FACTS)
    notices.clear()
    return memory


def test_until_the_model_is_there_recall_says_that_it_is_keyword_only(memory, notices):
    memory.remember(FACTS[0])
    found = memory.recall("which car do I drive?")
    assert found.hits and not found.semantic
    Memory.open(notify=notices.append).recall("which car do I drive?")
    assert sum("keyword-only" in notice and "mdmem index" in notice for notice in notices) == 1


def test_a_model_that_cannot_be_loaded_does_not_fail_recall(memory, notices, tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        write(tmp_path / "broken" / name, "nonsense")
    memory.config("embedding_model", str(tmp_path / "broken"))
    memory.remember(FACTS[0])
    with pytest.raises(ModelError, match="cannot be loaded"):
        memory.index()
    assert recalled(memory, "which car do I drive?") == FACTS[0]
    assert any("keyword-only" in notice for notice in notices)


@pytest.mark.slow
@pytest.mark.parametrize("fusion", ["sum", "rrf"])
def test_an_answer_that_shares_no_word_is_found(embedded, fusion):
    embedded.config("fusion", fusion)
    found = embedded.recall("which vehicle do I drive?")
    assert (found.semantic, found.hits[0].text) == (True, FACTS[0])
    assert embedded.recall("which vehicle do I drive?", keyword=True).hits == ()
    assert embedded.recall("quantum chromodynamics").hits == ()


@pytest.mark.slow
def test_only_what_changed_is_embedded_again(embedded, store):
    lines = [f"Shelf {number} holds the spare parts.\n\n" for number in range(40)]
    write(store / "context" / "shelves.md", "".join(lines))
    assert embedded.index().embedded == 40
    write(store / "context" / "shelves.md", "".join([*lines, "The ladder is by the door.\n"]))
    assert embedded.index().embedded == 1
    assert embedded.index(rebuild=True).embedded == 0


@pytest.mark.slow
def test_a_query_embeds_a_new_note_but_never_in_bulk(embedded, store, notices, monkeypatch):
    embedded.remember("I am allergic to peanuts")
    assert "peanuts" in recalled(embedded, "which foods make me ill?")
    assert notices == []
    write(store / "context" / "long.md", "Crate 1 has walnuts.\n")
    assert "walnuts" in recalled(embedded, "which box holds nuts?")
    for number in range(3):
        write(store / "context" / f"{number}.md", f"Shelf {number} has pecans.\n")
    monkeypatch.setattr("mdmem.recall.meaning.BACKLOG", 2)
    for _ in range(2):
        assert "pecans" in recalled(embedded, "where are the pecans stored?")
    assert sum("keyword-only" in notice for notice in notices) == 1


@pytest.mark.slow
def test_a_task_is_reminded_of_a_note_that_shares_no_word_with_it(embedded):
    embedded.remember("Money is kept in integer cents.", cues=["add a price field", "discounts, tax and totals"])
    assert "integer cents" in embedded.hook("prompt", "a", prompt="support coupons that take 10% off")
    assert embedded.hook("prompt", "b", prompt="rename this variable to something clearer") == ""


@pytest.mark.slow
def test_the_embedder_is_not_loaded_when_words_settle_it(embedded):
    assert not embedded.recall("blue hatchback").semantic


@pytest.mark.slow
def test_meaning_is_no_back_door_for_a_dead_fact(embedded, store):
    converse(store, "I ride a red motorbike", "Noted.")
    embedded.forget(embedded.consolidate(plan=plan(add("I ride a red motorbike"))).ops[0].id)
    embedded.index()
    assert "motorbike" not in recalled(embedded, "what two-wheeler do I have?", gate=False)


@pytest.mark.slow
def test_damaged_vectors_are_made_again(embedded, home):
    for file in home.rglob("vectors-*.sqlite"):
        file.write_bytes(b"not a database" * 999)
    assert embedded.recall("which vehicle do I drive?").hits[0].text == FACTS[0]


@pytest.mark.slow
def test_of_the_commits_that_share_a_reports_words_the_one_on_its_matter_leads(embedded, project):
    commit(project, "Shrink uploaded pictures\n\nHuge camera images made the gallery slow for customers.", "a.py")
    commit(project, "Rename the team page\n\nCustomers said that the word team on it was unclear.", "b.py")
    commit(project, "Bump the linter", "c.py")
    report = (
        "Customers told the team that the page with their photos takes ages, and said that it is slow to scroll "
        "when the snapshots are large. Why is that? Make thumbnails load quickly."
    )
    for keyword, first in ((True, "Rename"), (False, "Shrink")):
        found = search.recall(embedded._workspace, Request(report, 1000, keyword=keyword, unasked=True, commits=True))
        assert found.commits[0].text.startswith(first)


@pytest.mark.slow
def test_a_past_wording_is_found_by_its_meaning(embedded, store):
    file = write(
        store / "memory/project/pet.md", "---\nid: mem_0123456789\ncreated: 2020-01-01\n---\nWe own a kitten.\n"
    )
    embedded.remember("This commits the hand edit")
    write(file, file.read_text().replace("We own a kitten.", "The lease ends in May."))
    assert [hit.text for hit in embedded.recall("do we have a cat?", as_of="2021-01-01").hits] == ["We own a kitten."]


REPORT = (
    "Shoppers in Lisbon tell us that their parcels arrive soaked whenever it rains, and the goods inside are ruined. "
    "Refunds doubled this month. What can be done about the packaging?"
)
WET = [
    "Boxes keep getting wet on the doorstep, and water damages the contents before anyone comes home.",
    "Cardboard absorbs moisture in a storm. We could wrap every shipment in plastic.",
    "Not every shipment. Only deliveries that are left outside in bad weather get damp.",
    "Then a waterproof liner could go into a box when showers are forecast at the address.",
    "Agreed: add the waxed liner above a forecast of 40 percent.",
    "Done. Wet deliveries now get the liner when they are packed.",
]


def talk(embedded, store, *conversations):
    for day, turns in enumerate(conversations, 1):
        converse(store, *turns, session=f"2026-06-{day:02}-0900-aaaa", time=f"2026-06-{day:02}T09:00:00+00:00")
    embedded.index()
    return embedded.hook("prompt", "", prompt=REPORT)


@pytest.mark.slow
def test_a_report_in_new_words_is_given_the_conversation_on_its_matter(embedded, store):
    same_words = [
        "The Lisbon office doubled this month, so tell the team what can be done inside about desks.",
        "Six more desks arrive on Monday.",
    ]
    embedded.config("budget", "170")
    assert "waxed liner" in talk(embedded, store, WET, same_words)


@pytest.mark.slow
def test_an_outcome_is_not_crowded_out_by_the_next_matter(embedded, store):
    other = [f"The compiler warns of an unused import in module {at}, so pin the linter's version." for at in range(12)]
    embedded.config("budget", "220")
    assert "waxed liner" in talk(embedded, store, [*WET, *other])


@pytest.mark.slow
def test_a_report_on_another_matter_is_given_no_conversation(embedded, store):
    assert talk(embedded, store, ["The login page hangs in one browser.", "A script loops. It is fixed now."]) == ""


@pytest.mark.slow
def test_an_attachment_does_not_draw_in_the_turns_around_it(embedded, store):
    turns = [("Have a look.", "\n\n".join(WET)), "I have read it.", "Never mind. Wipe staging each night.", "Okay."]
    assert talk(embedded, store, turns) == ""
