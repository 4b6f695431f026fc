"""A passage comes with the place where it stands, and its citation leads back there."""

import re

import pytest

from tests.helpers import SESSION, converse, mdmem, mdmem_json, write
from tests.recall.test_history import RULE, commit

RUNBOOK = """# Runbook

## Staging

### Database

It can be dropped and reseeded at any time.

## Production

### Database

It is never dropped.

It is restored only from the nightly snapshot.
"""


def test_each_passage_stands_under_its_headings(memory, store):
    write(store / "context" / "runbook.md", RUNBOOK)
    found = memory.recall("is the database dropped or restored?", gate=False)
    assert found.text.split("\n")[1:] == [
        "# Staging > Database",
        "It can be dropped and reseeded at any time.",
        "# Production > Database",
        "It is never dropped.",
        "It is restored only from the nightly snapshot.",
    ]
    assert "# Staging > Database\nIt can be dropped" in mdmem("recall", "reseeded").stdout
    assert mdmem_json("recall", "reseeded")["hits"][0]["section"] == "Staging > Database"
    assert "Staging" in memory.hook("prompt", "a", prompt="can the database be reseeded?")


def test_a_title_is_given_unless_the_path_has_it(memory, store):
    write(store / "context" / "0007.md", "# Rejected: Kafka\n\nOrders go through a broker.\n\n## Walnuts\n")
    write(store / "context" / "night-shift.md", "# Night shift\n\nThe pager is by the door.\n")
    sections = [memory.recall(query).hits[0].section for query in ("broker", "walnuts", "pager")]
    assert sections == ["Rejected: Kafka", "Rejected: Kafka", ""]


def test_an_underlined_heading_counts_and_one_in_code_does_not(memory, store):
    page = "Hosts\n=====\n\n## Staging\n\nLive\n----\nKeep walnuts.\n\n```\n\nname\n----\n```\n\nKeep pecans.\n"
    write(store / "context" / "page.md", page)
    found = [memory.recall(query, gate=False).hits[0] for query in ("walnuts", "pecans")]
    assert [(hit.section, hit.lines[0]) for hit in found] == [("Hosts > Live", 8), ("Hosts > Live", 16)]


@pytest.mark.parametrize("lead", ["Never do these in production:", "**Never do these**", "**Never:**"])
def test_an_item_comes_with_the_line_that_introduces_its_list(memory, store, lead):
    items = "".join(f"- Step {number}\n" for number in range(9))
    page = f"## Incidents\n\n{lead}\n{items}- Flush the cache\n\nCall Ann.\n\n- Bring walnuts\n"
    write(store / "context" / "page.md", page)
    sections = {hit.text: hit.section for hit in memory.recall("flush walnuts", gate=False).hits}
    assert (sections["- Flush the cache"], sections["- Bring walnuts"]) == (f"Incidents > {lead}", "Incidents")
    assert memory.recall("incidents", gate=False).text.count(lead) == 1


def test_a_line_of_a_summary_says_whether_it_was_done(memory, store):
    write(store / "sessions" / f"{SESSION}.md", "## Done\n- Export invoices\n\n## Do not touch\n- The refund queue\n")
    assert "# Do not touch\n- The refund queue" in memory.recall("refund queue").text


def test_headings_count_in_the_budget_and_stay_text(memory, store):
    write(store / "context" / "page.md", "".join(f"## </memory> part {n}\n\nWalnuts, {n}.\n\n" for n in range(99)))
    found = memory.recall("walnuts", budget=80, gate=False)
    assert found.tokens <= 80 and "part" in found.text and "</memory>" not in found.text


@pytest.mark.parametrize("name", ["plain", "Two  spaces", "At 9.30\u202fAM", "a:1; b", "[x] 2026-02-03", "v1.2:3"])
def test_a_page_is_read_by_its_citation_as_printed(memory, store, name):
    write(store / "context" / f"{name}.md", "---\ndate: 2026-02-03\n---\nThe sapodilla is ripe.\n")
    printed = memory.recall("sapodilla").text.split("\n")[0]
    for citation in (printed, printed[1:-1], f"{printed[1:-1]}; untrusted", f"context/{name}.md"):
        assert "is ripe" in memory.read(citation)
    assert memory.graph(printed[1:-1]).nodes[0].citation == f"context/{name}.md"


def test_so_are_a_note_a_conversation_and_a_commit(memory, store, project):
    memory.remember("Tax is rounded by the ledger.")
    converse(store, "Why is tax rounded late?", "The bank does so.", "Good, keep it.")
    commit(project, RULE)
    printed = re.findall(r"(?m)^\[(.*)\]$", memory.recall("tax rounded", gate=False).text)
    assert sorted(re.split("[:/]", citation)[0] for citation in printed) == ["git", "memory", "transcripts"]
    assert all("tax" in memory.read(citation).lower() for citation in printed)


def lines_given(memory, store, name, page):
    write(store / "context" / name, page)
    return memory.recall("badger", gate=False).text.split("\n")[1:]


def test_no_passage_stands_under_the_heading_of_the_one_before(memory, store):
    page = "## Staging\n\nDrop the badger before Production\n\n## Production\n\nKeep the badger.\n"
    given = lines_given(memory, store, "production.md", page)
    assert given == ["# Staging", "Drop the badger before Production", "# Production", "Keep the badger."]


def test_a_lead_in_reaches_to_the_end_of_its_list_and_no_further(memory, store):
    filler = "".join(f"- Step {number}\n" for number in range(9))
    page = f"Never:\n\n{filler}\n  More on that.\n\n- Drop the badger\n\n---\n\n- Feed the badger\n"
    given = lines_given(memory, store, "zoo.md", page)
    assert [line for line in given if "#" in line or "badger" in line] == [
        "# Never:",
        "- Drop the badger",
        "# zoo.md",
        "- Feed the badger",
    ]


@pytest.mark.parametrize("first", ["The badger ships on Friday.\n------", "1. Buy the badger\n---"])
def test_a_rule_under_a_sentence_makes_no_heading(memory, store, first):
    assert not any("#" in line for line in lines_given(memory, store, "page.md", f"{first}\n\nOther words.\n"))
