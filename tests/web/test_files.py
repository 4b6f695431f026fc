"""Files on the page, in a real Chromium: rendering, search as you type, history, editing and the ledger."""

import pytest
from playwright.sync_api import expect

from tests.helpers import assert_sound, texts, write
from tests.web.conftest import press

PAGE = """---
related: "[[Glaze]]"
source: https://example.invalid/a
---
See https://example.invalid/b, and setup.py.

> [!warning] Hot *kiln*
> Wear gloves.
"""


def test_links_and_callouts_are_rendered_as_in_obsidian(visit, memory, store):
    write(store / "context/Kiln.md", PAGE)
    write(store / "context/Glaze.md", "From Leeds.\n")
    page = visit("#file?file=context/Kiln.md")
    expect(page.locator(".callout .title")).to_have_text("Hot kiln")
    expect(page.locator("article .prose a")).to_have_text(
        ["https://example.invalid/b", "Glaze", "https://example.invalid/a"]
    )


def test_a_callout_folds_and_a_footnote_is_shown(visit, memory, store):
    write(store / "context/Kiln.md", "> [!warning]- Hot\n> Wear gloves.\n\nFire slowly.[^1]\n\n[^1]: Overnight\n")
    page = visit("#file?file=context/Kiln.md")
    expect(page.get_by_text("[^1]: Overnight")).to_be_visible()
    assert "gloves" not in page.locator(".callout").inner_text()
    page.locator(".callout summary").click()
    assert "gloves" in page.locator(".callout").inner_text()


@pytest.mark.parametrize("typed", ["th", "the", "thermocou", "replace therm"])
def test_search_finds_a_word_that_is_not_complete(memory, typed):
    memory.remember("Replace each thermocouple yearly.")
    assert [hit.text for hit in memory.files().search(typed)] == ["Replace each thermocouple yearly."]


def test_history_lists_an_outside_edit_with_its_diff_and_undo(visit, memory, store):
    memory.remember("The kiln is gas fired.")
    router = store / "MEMORY.md"
    write(router, router.read_text() + "\nA line of my own.\n")
    page = visit("#history")
    page.get_by_text("Edit by hand: MEMORY.md").click()
    expect(page.locator(".diff .added")).to_have_text("+A line of my own.")
    press(page.locator("details[open]"), "Undo this change")
    expect(page.locator("#view")).to_contain_text("Undo: Edit by hand")
    assert "my own" not in router.read_text() and "gas fired" in router.read_text()
    assert_sound(store)


def test_a_line_saved_into_the_router_on_the_page_can_be_undone(memory, store):
    files = memory.files()
    opened = files.open("MEMORY.md")
    files.save("MEMORY.md", opened.text + "\nA line of my own.\n", opened.version)
    assert "+A line of my own." in memory.log(patch=True)[0].patch
    memory.undo()
    assert "my own" not in (store / "MEMORY.md").read_text()


def test_a_change_to_both_stores_says_so_before_and_after_its_undo(visit, memory):
    memory.handoff(next=["Glaze the jugs"])
    page = visit("#history")
    page.get_by_text("Hand off: Glaze the jugs", exact=True).click()
    expect(page.locator("details[open]")).to_contain_text("in the shared store. Undo takes back both")
    press(page.locator("details[open]"), "Undo this change")
    expect(page.locator(".toast")).to_contain_text("(shared store)")


def test_a_note_from_the_page_does_not_say_cli(served, memory):
    served.post("remember", text="The kiln is gas fired.", type="project", scope="project")
    assert memory.list()[0].agent == "ui"


@pytest.mark.parametrize("scope", ["project", "shared"])
def test_a_note_that_is_retyped_whole_is_the_same_note(visit, memory, scope):
    id = memory.remember("The kiln is gas fired.", "decision", scope).id
    page = visit(f"#edit?file={id}")
    page.get_by_label("Markdown").fill("The kiln is electric.")
    press(page, "Save")
    expect(page.locator(".fact")).to_have_text("The kiln is electric.")
    assert [(note.id, note.type) for note in memory.list()] == [(id, "decision")] and len(memory.log(id)) == 2
    memory.edit(id, editor=lambda _: "---\ntype: lesson\n---\nThe kiln is cold.\n")
    assert (memory.show(id).type, texts(memory.list())) == ("lesson", ["The kiln is cold."])


def test_both_edits_can_be_kept_after_a_conflict(visit, memory, store):
    file = write(store / "context/plan.md", "One\n\nTwo\n\nThree\n")
    page = visit("#edit?file=context/plan.md")
    page.get_by_label("Markdown").fill("Mine\n\nTwo\n\nThree\n")
    write(file, "One\n\nTwo\n\nTheirs\n")
    press(page, "Keep both edits")
    page.get_by_role("link", name="Edit").click()
    assert file.read_text() == "Mine\n\nTwo\n\nTheirs\n"
    page.get_by_label("Markdown").fill("Mine\n\nLeft\n\nTheirs\n")
    write(file, "Mine\n\nRight\n\nTheirs\n")
    press(page, "Keep both edits")
    expect(page.locator(".problem")).to_contain_text("Both changed the same lines")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("remove the marks")
    assert {"Left", "Right"} < set(page.get_by_label("Markdown").input_value().split("\n"))


def test_the_ledger_follows_turns_from_elsewhere(visit, memory):
    memory.remember("The kiln is gas fired.")
    memory.recall("kiln")
    page = visit("#ledger")
    expect(page.locator(".figure").first).to_have_text("1turn")
    page.wait_for_timeout(3000)  # until no file is new enough to be looked at again
    memory.recall("kiln")
    expect(page.locator(".figure").first).to_have_text("2turns")
