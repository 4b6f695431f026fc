"""Chat on the page, in a real Chromium: proposals, stopping, failures, drafts and previews."""

import pytest
from playwright.sync_api import expect

from tests.helpers import SESSION, add, converse, plan, texts, write
from tests.web.conftest import ask, press


def attach(page, *files):
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": words.encode()} for name, words in files]
    page.locator("input[type=file]").set_input_files(chosen)
    expect(page.locator(".chip")).to_have_count(len(files))


def test_a_proposal_is_shown_as_a_diff_and_taken_edited_or_dropped(visit, memory, store, model):
    model.otherwise = lambda _: "As you wish."
    file, page = store / "context/pricing.md", visit()
    model.call("write", path="context/pricing.md", text="# Pricing\n\nThree <b>tiers</b>.\n")
    ask(page, "Write this up.")
    expect(page.locator(".proposal .added").last).to_have_text("+Three <b>tiers</b>.")
    assert not file.exists()
    press(page, "Accept")
    for replies, words in enumerate(("Two.", None), 1):
        expect(page.locator(".tier")).to_have_count(replies)
        model.call("write", path="context/pricing.md", replace="Three <b>tiers</b>." if words else "Two.", text="One.")
        ask(page, "Tighten it.")
        if words:
            press(page.locator(".proposal"), "Edit")
            page.get_by_label("The text to write").fill(words)
        press(page, "Accept" if words else "Drop")
    expect(page.locator(".tier")).to_have_count(3)
    assert file.read_text() == "# Pricing\n\nTwo.\n"
    ask(page, "/save reply")
    expect(page.locator(".turns")).to_contain_text("Wrote context/reply.md")


def test_a_proposal_that_is_left_waits_in_review(visit, memory, store, model):
    model.call("write", path="context/plan.md", text="The plan.")
    page = visit("#review")
    ask(page, "Write this up.")
    expect(page.locator(".proposal")).to_be_visible()
    press(page, "Stop")
    expect(page.locator("#view .added")).to_have_text("+The plan.")
    press(page.locator("#view"), "Accept")
    expect(page.locator("#view")).to_contain_text("Nothing waits")
    assert (store / "context/plan.md").read_text() == "The plan.\n"


def test_a_model_that_never_answers_is_named_and_stopped(visit, memory, model, monkeypatch):
    monkeypatch.setattr("mdmem.llm.attempts.LONG_WAIT", 0.5)
    model.hang()
    model.say("Here again.")
    page = visit()
    ask(page, "Hello?")
    expect(page.locator(".assistant")).to_contain_text("has sent nothing for")
    while not model.requests:
        page.wait_for_timeout(50)
    press(page, "Stop")
    ask(page, "And now?")
    expect(page.locator(".turns")).to_contain_text("Here again.")


def test_an_edit_of_a_failed_message_takes_its_place(visit, memory, model):
    model.fail(401)
    model.say("Noted.")
    page = visit()
    ask(page, "We host on Fly.")
    press(page, "Edit and send again")
    ask(page, "We host on Hetzner.")
    expect(page.locator(".tier")).to_have_count(1)
    expect(page.locator(".bubble")).to_have_text(["We host on Hetzner."])
    assert "Fly" not in model.sent()
    assert memory.conversation(resume=True).messages == (("user", "We host on Hetzner."), ("assistant", "Noted."))


def test_a_huge_attachment_hides_no_later_turn(visit, memory, store):
    converse(store, ("Read this.", "A line of the log.\n" * 70_000), "Read.", "The last word.")
    page = visit(f"#file?file=transcripts/{SESSION}.md")
    expect(page.locator(".transcript .bubble").last).to_have_text("The last word.")


def test_a_draft_outlasts_a_switch_and_a_reload_and_no_file_is_dropped(visit, memory, store, model):
    converse(store, "An earlier talk.", "Yes.")
    model.say("Got both.")
    page = visit()
    page.get_by_label("Message").fill("Half a thought")
    attach(page, ("a.txt", "walnut"), ("a.txt", "pecan"))
    page.get_by_title("Past conversations").click()
    page.locator("dialog").get_by_text("An earlier talk.").click()
    expect(page.get_by_label("Message")).to_have_value("")
    press(page, "New conversation")
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("Half a thought")
    page.get_by_role("button", name="Send", exact=True).dblclick(delay=30)
    expect(page.locator(".assistant")).to_contain_text("Got both.")
    assert "walnut" in model.sent() and "pecan" in model.sent()
    page.reload()
    expect(page.locator(".assistant")).to_contain_text("Got both.")
    expect(page.get_by_label("Message")).to_have_value("")


def test_a_preview_goes_stale_and_an_undone_one_can_be_learned_again(visit, served, memory, store, model):
    converse(store, "We host on Fly.", "Noted.")
    model.otherwise = lambda _: plan(add("We host on Fly."))
    key = served.post("preview", session=SESSION).text.split('"key": "')[1].split('"')[0]
    page = visit(f"#preview?session={SESSION}")
    expect(page.locator(".proposed")).to_be_visible()
    converse(store, "We host on Fly.", "Noted.", "No, we host on Hetzner.")
    expect(page.locator("#view")).to_contain_text("This preview is stale")
    assert "stale" in served.post("consolidate", key=key, decisions={}).json()["error"] and memory.list() == []
    model.otherwise = lambda _: plan(add("We host on Hetzner.", "No, we host on Hetzner."))
    press(page, "Preview it again")
    expect(page.locator(".proposed")).to_contain_text("Hetzner")
    press(page, "Commit")
    press(page, "Undo")
    expect(page.locator("#view")).to_contain_text("Undo: ")
    page.evaluate(f"location.hash = 'preview?session={SESSION}'")
    press(page, "Learn it again")
    press(page, "Commit")
    expect(page).to_have_url(page.url.partition("#")[0] + "#history")
    assert texts(memory.list()) == ["We host on Hetzner."]


@pytest.mark.parametrize("size", [(390, 760), (700, 760)])
def test_a_toast_does_not_cover_send(visit, memory, model, size, tmp_path):
    page = visit()
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.get_by_label("Message").fill("Hello")
    page.locator("input[type=file]").set_input_files(write(tmp_path / "big.txt", "x" * 9 * 2**20))
    toast, composer = (page.locator(name).bounding_box() for name in (".toast", ".composer"))
    assert toast["y"] + toast["height"] < composer["y"] or toast["x"] > composer["x"] + composer["width"]
