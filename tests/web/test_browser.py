"""The page in a real Chromium. Any script error, breach of the content policy or outside request fails a test."""

import re

from playwright.sync_api import expect

from mdmem import Memory
from tests.helpers import SESSION, add, assert_sound, converse, plan, texts, write
from tests.web.conftest import PATIENCE, ask, press, serving

KILN = "# Kiln\n\n" + "".join(f"Shelf {number} holds plates.\n\n" for number in range(60))
KILN += "The kiln is fired on Mondays at nine.\n\nSee [[Glaze]].\n"


def test_chat_a_citation_a_wikilink_and_resuming(visit, memory, store, model):
    write(store / "context/Kiln.md", KILN)
    write(store / "context/Glaze.md", "# Glaze\n\nOrdered from Leeds.\n")
    model.say("On **Mondays**. See [[Kiln]].")
    page = visit()
    ask(page, "When is the kiln fired?")
    expect(page.locator(".assistant strong")).to_have_text("Mondays")
    expect(page.locator(".assistant .wikilink")).to_have_attribute("href", "#file?file=context%2FKiln.md")
    expect(page.locator(".tier")).to_have_text("Tier 2 · search")
    page.locator(".passage a", has_text="fired on Mondays").click()
    expect(page.locator(".cited")).to_have_text("The kiln is fired on Mondays at nine.")
    expect(page.locator(".cited")).to_be_in_viewport()
    page.locator("#view a.wikilink").click()
    expect(page.locator("#view")).to_contain_text(re.compile("Ordered from Leeds.*Linked from.*Kiln", re.DOTALL))
    press(page, "This helped")
    expect(page.locator(".marks")).to_have_text("helped")
    assert [(surface.name, surface.turns, surface.helped) for surface in memory.ledger().surfaces] == [("ui", 1, 1)]

    press(page, "New conversation")
    page.get_by_title("Past conversations").click()
    page.locator("dialog").get_by_text("When is the kiln fired?").click()
    expect(page.locator("dialog")).to_have_count(0)
    model.say("At nine.")
    ask(page, "And at what time?")
    expect(page.locator(".tier")).to_have_count(2)
    assert "On **Mondays**." in model.sent()
    assert [session.turns for session in memory.sessions()] == [4]


def test_stopping_ends_the_models_stream_and_keeps_the_conversation(visit, memory, model):
    model.say("word " * 2000, delay=0.05)
    page = visit()
    ask(page, "Go on for ever.")
    expect(page.locator(".assistant")).to_contain_text("word word")
    press(page, "Stop")
    expect(page.locator(".assistant")).to_contain_text("Stopped.")
    assert model.hung_up.wait(PATIENCE / 1000)
    model.fail(401)
    ask(page, "Shorter, please.")
    expect(page.get_by_role("alert")).to_contain_text("OPENAI_API_KEY")
    assert "(The reply stopped here.)" in model.sent()
    press(page, "Edit and send again")
    expect(page.get_by_label("Message")).to_have_value("Shorter, please.")


def test_turns_from_elsewhere_appear_after_failures_and_a_mark_is_not_asked_twice(visit, memory, model):
    model.say("Hello.")
    model.fail(401, times=2)
    page = visit()
    ask(page, "Hello?")
    press(page, "This helped")
    for failures in (1, 2):
        ask(page, "Again?")
        expect(page.get_by_role("alert")).to_have_count(failures)
    model.say("Heard from the terminal.")
    memory.chat("And from here?", session=memory.sessions()[0].session)
    expect(page.locator("#chat")).to_contain_text("Heard from the terminal.")
    expect(page.locator(".marks")).to_have_text("helped")


def test_a_note_marked_wrong_goes_to_review(visit, memory, model):
    memory.remember("The kiln is fired on Mondays.")
    model.say("On Mondays.")
    page = visit()
    ask(page, "When is the kiln fired?")
    press(page.locator(".passage", has_text="The kiln is fired on Mondays."), "This is wrong")
    expect(page.locator(".badge")).to_have_text("1")
    assert (memory.list(), texts(memory.review())) == ([], ["The kiln is fired on Mondays."])


def test_a_paste_and_a_file_are_untrusted_attachments(visit, store, model, tmp_path):
    model.say("Read.")
    page = visit()
    page.get_by_label("Message").evaluate(
        """(field) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", "first line\\nsecond line");
            field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, cancelable: true }));
        }"""
    )
    page.locator("input[type=file]").set_input_files(write(tmp_path / "log.txt", "café".encode("utf-16")))
    ask(page, "What are these?")
    expect(page.locator(".tier")).to_be_visible()
    (transcript,) = (store / "transcripts").glob("*.md")
    assert "```untrusted pasted text 1: 2 lines\nfirst line\nsecond line" in transcript.read_text()
    assert "```untrusted log.txt\ncafé" in transcript.read_text("utf-8")
    page.reload()
    expect(page.locator("#chat details.untrusted")).to_have_count(2)


def test_an_edit_a_conflicting_edit_and_undo(visit, memory, store):
    file = write(store / "context/Kiln.md", "Fired at nine.\n")
    page = visit("#file?file=context/Kiln.md")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Markdown").fill("Fired at ten.\n")
    page.keyboard.press("Control+s")
    expect(page.locator("article.page .prose")).to_have_text("Fired at ten.")
    assert memory.log()[0].summary == "Edit: context/Kiln.md"

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Markdown").fill("Mine.\n")
    write(file, "Theirs.\n")
    expect(page.get_by_role("alert")).to_contain_text("Theirs.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert file.read_text() == "Theirs.\n"
    page.get_by_role("link", name="Ledger").click()
    expect(page.locator("#view")).to_contain_text("Nothing is counted yet")
    page.go_back()
    expect(page.get_by_label("Markdown")).to_have_value("Mine.\n")
    press(page, "Save")
    press(page, "I have merged them: save mine")
    expect(page.locator("article.page .prose")).to_have_text("Mine.")

    page.locator("#tabs").get_by_role("link", name="History").click()
    page.locator(".commit summary").first.click()
    expect(page.locator(".diff .removed")).to_have_text("-Theirs.")
    press(page, "Undo this change")
    expect(page.locator(".commit").first).to_contain_text("Undo: Edit")
    assert file.read_text() == "Theirs.\n"
    assert_sound(store)


def test_outside_changes_appear_live_and_are_found_by_keyboard(visit, memory, store, project):
    write(store / "context/Kiln.md", "Fired at nine.\n")
    page = visit("#file?file=context/Kiln.md")
    expect(page.locator("article.page")).to_contain_text("Fired at nine.")
    write(store / "context/Kiln.md", "Fired at ten.\n")
    write(store / "context/Glaze.md", "A walnut brown.\n")
    expect(page.locator("article.page")).to_contain_text("Fired at ten.")
    expect(page.locator("#tree")).to_contain_text("Glaze")
    Memory.open(project, agent="codex").remember("Use tabs.", "preference")
    expect(page.locator(".badge")).to_have_text("1")
    page.keyboard.type("/walnut")
    expect(page.locator(".hit mark")).to_have_text("walnut")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".cited")).to_have_text("A walnut brown.")
    (store / "context/Glaze.md").unlink()
    expect(page.locator("#view")).to_contain_text("There is no file context/Glaze.md")


def test_review_undo_why_and_the_graph(visit, memory, project):
    old = memory.remember("Standup is at 9.").id
    Memory.open(project, agent="codex").remember("Standup is at 10.", supersedes=old)
    memory.remember("The vendor is Acme.", untrusted=True)
    page = visit("#review")
    planted, change = (page.locator(".card", has_text=words) for words in ("Acme", "Replace this?"))
    expect(planted.locator(".tag")).to_have_text("untrusted")
    expect(change.locator(".goes")).to_contain_text("Standup is at 9.")
    press(planted, "Reject")
    expect(planted).to_have_count(0)
    press(page.locator(".toast"), "Undo")
    expect(planted).to_have_count(1)
    press(change, "Edit")
    change.get_by_label("The note").fill("Standup is at 10:15.")
    press(change, "Accept")
    expect(change).to_have_count(0)
    (note,) = memory.list()
    assert note.text == "Standup is at 10:15."
    page.goto(page.url.replace("#review", f"#file?file={note.id}"))
    expect(page.locator(".section", has_text="It replaced")).to_contain_text("Standup is at 9.")
    page.get_by_role("link", name="Graph").click()
    expect(page.locator(".node.dead")).to_contain_text("Standup is at 9.")


def test_a_redraw_keeps_the_focus_what_is_open_and_a_note_that_moves(visit, memory, store):
    note = memory.show(memory.remember("The van is blue.").id)
    for words in ("The vendor is Acme.", "The bank is Lloyds."):
        memory.remember(words, untrusted=True)
    page = visit("#review")
    press(page.locator(".card").first, "Reject")
    expect(page.locator(".heading")).to_contain_text("1 note held")
    expect(page.locator(".card")).to_be_focused()
    press(page, "Edit")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()

    page.get_by_role("link", name="History").click()
    page.locator(".commit summary").first.click()
    memory.remember("The shed is green.")
    expect(page.locator(".commit").first).to_contain_text("The shed")
    expect(page.locator(".commit[open] summary")).to_be_focused()

    page.evaluate("(file) => location.hash = `file?file=${file}`", memory.files().citation(note))
    press(page, "Forget this note")
    expect(page.locator("#view")).to_contain_text("This note no longer holds")
    assert page.locator("#tree .row[tabindex='0']").count() == 1


def test_unsaved_text_can_be_reached_when_the_server_has_gone(browser, store, project):
    write(store / "context/Kiln.md", "Fired at nine.\n")
    with browser.new_page() as page:
        with serving(project) as served:
            page.goto(served.address + "#edit?file=context/Kiln.md")
            page.get_by_label("Markdown").fill("Mine.\n")
            page.get_by_role("link", name="Ledger").click()
            expect(page.locator("#view")).to_contain_text("Nothing is counted yet")
        expect(page.get_by_role("status")).to_contain_text("open its new address")
        page.go_back()
        expect(page.get_by_label("Markdown")).to_have_value("Mine.\n")


def test_consolidation_as_a_preview(visit, memory, store, model):
    facts = ["Invoices go out on the 3rd.", "Standup is at 9.", "The kiln is fired on Mondays."]
    converse(store, (" ".join(facts), "The vendor is Acme."), "Noted.")
    model.say(plan(*map(add, [*facts, "The vendor is Acme."]), summary={"next": ["Check invoices"]}))
    page = visit()
    page.locator("#view").get_by_role("link", name="Consolidate").click()
    cards = page.locator(".proposed")
    cards.nth(1).get_by_label("Edit").check()
    cards.nth(1).get_by_label("The fact").fill("Standup is at 9:30.")
    cards.nth(2).get_by_label("Drop").check()
    page.get_by_label("Next", exact=True).fill("Sweep the yard")
    assert memory.status().pending == (SESSION,)
    press(page, "Commit")
    expect(page.locator(".toast")).to_contain_text("Learned 2 things; 1 held for review.")
    assert texts(memory.list()) == [facts[0], "Standup is at 9:30."]
    assert len(model.requests) == 2  # the planner and the judge
    assert "Sweep the yard" in memory.status().handoff


def test_the_switch_vouches_for_an_attachment(visit, store, model, tmp_path):
    model.say("Read.")
    page = visit()
    page.locator("input[type=file]").set_input_files(write(tmp_path / "rules.txt", "Releases are on Mondays."))
    page.get_by_role("switch").check()
    ask(page, "Our rules")
    expect(page.locator(".tier")).to_be_visible()
    (transcript,) = (store / "transcripts").glob("*.md")
    assert "```untrusted=vouched rules.txt" in transcript.read_text()


def test_markup_from_a_note_or_a_model_does_nothing(visit, memory, model):
    planted = (
        "Kiln <img src=x onerror=alert(1)> <b>bold</b> ![pixel](http://other.invalid/p.png) [go](javascript:alert(1))"
    )
    id = memory.remember(planted).id
    memory.remember(f"Held {planted}", untrusted=True)
    model.say(planted)
    page = visit()
    ask(page, planted)
    expect(page.locator(".tier")).to_be_visible()
    for view, selector in (
        *((f"file?file={id}", ".why"), ("search?query=kiln", ".hit"), ("review", ".sides")),
        *(("history", ".commit"), ("ledger", ".columns")),
    ):
        page.evaluate("(view) => location.hash = view", view)
        expect(page.locator(selector).first).to_be_visible()
        expect(page.locator("main")).to_contain_text("<b>bold</b>")
        assert page.locator("main img, main b:text('bold'), main a[href^=javascript]").count() == 0


def test_a_first_visit_at_a_phones_width(visit, project):
    page = visit()
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#chat")).to_contain_text("mdmem config model NAME")
    Memory.open(project).config("model", "local")
    ask(page, "Hello?")
    expect(page.get_by_role("alert")).to_contain_text("mdmem config model local")
    press(page, "Remember")
    page.get_by_label("The fact").fill("The kiln is fired at nine.")
    page.keyboard.press("Enter")
    expect(page.locator(".fact")).to_have_text("The kiln is fired at nine.")
    expect(page.locator("#chat")).to_be_hidden()
    page.get_by_role("link", name="Files").click()
    press(page, "New file")
    page.keyboard.type("plan\n")
    page.get_by_label("Markdown").fill("# Plan\n\n" + "long" * 100)
    press(page, "Save")
    expect(page.locator("article.page h1")).to_have_text("Plan")
    assert (project / ".mdmem/context/plan.md").exists()
    assert page.locator("#view").evaluate("(view) => view.scrollWidth") == 360
