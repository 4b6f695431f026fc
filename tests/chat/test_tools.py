"""A chat that does the workspace's work: the board, the handoff, searching and writing."""

from datetime import date, timedelta

import pytest

from mdmem import NotFound, Refused
from tests.helpers import assert_sound, git, mdmem, mdmem_json, write
from tests.text.test_secrets import TOKEN

PRICING = "# Pricing\n\n## Tiers\n\nThree of them.\n\n## Discounts\n\nWe give some discounts at times.\n"
BOARD = "## Backlog\n\n- [ ] Mend the pugmill\n* [ ] Order clay @{%s}\n\nSome prose.\n\n- [ ] Call Ann\n\n## ✅ Done\n"
YESTERDAY, SOON = (str(date.today() + timedelta(days)) for days in (-1, 3))


def yes(change):
    return change.text or ""


@pytest.fixture
def use(memory, model):
    """Has the model call one tool in a conversation, and returns the tool's result."""
    model.otherwise = lambda _: "Done."
    conversation = memory.conversation()

    def use(tool, approve=yes, attachments=None, **arguments):
        model.call(tool, **arguments)
        conversation.send("Go on, please.", approve=approve, attachments=attachments)
        return model.requests[-1]["messages"][-1]["content"]

    use.conversation = conversation
    return use


def test_it_knows_the_day_the_board_and_the_handoff(memory, store, model):
    write(store / "planning/kanban.md", BOARD % YESTERDAY)
    write(store / "prompts/system.md", "Be terse.")
    memory.handoff(next=["Glaze the jugs"])
    model.say("Order clay.")
    memory.chat("What should I do today?")
    sent = model.sent()
    assert f"Today is {date.today():%A %Y-%m-%d}" in sent and "Glaze the jugs" in sent and "overdue since" in sent
    assert sent.index("Order clay") < sent.index("pugmill") < sent.index("Call Ann")
    briefing = memory.briefing().text
    assert briefing.index("Overdue since") < briefing.index("Glaze the jugs") < briefing.index("has changed")


def test_a_card_is_added_to_their_lanes_redated_finished_and_undone(use, memory, store):
    file = write(store / "planning/kanban.md", BOARD % YESTERDAY)
    assert "in Backlog" in use("kanban", action="add", text=f"Pay the rent @{{{SOON}}}")
    use("kanban", action="add", text=f"Order clay by Friday {SOON}")
    assert "has that already" in use("kanban", action="add", text="Pay the rent on Friday")
    assert file.read_text().count("clay") == file.read_text().count("rent") == 1 and YESTERDAY not in file.read_text()
    assert "Finished" in use("kanban", action="done", text="rent")
    assert "rent" in file.read_text().partition("✅ Done")[2] and "rent" not in use("kanban", action="list")
    assert "Backlog, ✅ Done" in use("kanban", action="move", text="clay", lane="Friday")
    memory.undo()
    assert "rent" in use("kanban", action="list")


def test_a_chore_comes_round_again_and_another_day_in_the_words_is_another_task(memory, store):
    write(store / "planning/kanban.md", "## Later\n\n## Shipped\n\n- [x] Login\n\n## Blocked\n")
    memory.add_card("Order clay")
    memory.move_card("clay")
    for words in ("Order clay @{2027-03-01}", "Bill for 2026-11-30 @{2027-01-05}", "Bill for 2026-12-31 @{2027-02-05}"):
        board = memory.add_card(words)
    dues = [("Later", "2027-03-01"), ("Later", "2027-01-05"), ("Later", "2027-02-05"), *[("Shipped", None)] * 2]
    assert [(card.lane, card.due) for card in board.cards] == dues


def test_the_handoff_keeps_each_step_on_a_line(use, store):
    assert "Saved" in use("handoff", done="Built the cart", next=["Add tax", "Ship it"], avoid=[], broke=None)
    for name in ("handoff.md", "working-memory.md"):
        assert sum("Add tax" in line or "Ship it" in line for line in (store / name).read_text().split("\n")) == 2


def test_a_document_is_written_then_tightened_with_the_persons_yes(use, memory, store, model):
    asked = []
    use("write", approve=lambda change: asked.append(change) or change.text, path="context/pricing.md", text=PRICING)
    assert "+Three of them." in asked[0].diff and memory.log()[0].summary == "Write context/pricing.md"
    use("write", path="context/pricing.md", replace="We give some discounts at times.", text="None.")
    assert "Three of them" in model.sent(-2)
    assert (store / "context/pricing.md").read_text() == PRICING.replace("We give some discounts at times.", "None.")
    assert "dropped" in use("write", approve=lambda _: None, path="context/pricing.md", replace="None.", text="All.")
    assert "edited" in use("write", approve=lambda _: "Few.", path="context/pricing.md", replace="None.", text="All.")
    memory.undo()
    assert (store / "context/pricing.md").read_text().endswith("None.\n")


def test_in_the_project_it_is_left_uncommitted_and_keeps_line_ends(use, project):
    file, head = write(project / "docs/plan.md", b"One\r\nTwo\r\n"), git(project, "rev-parse", "HEAD")
    assert "uncommitted" in use("write", path="docs/plan.md", replace="Two", text="Three")
    use("write", path="NOTES.md", text="New.")
    assert (file.read_bytes(), (project / "NOTES.md").read_text()) == (b"One\r\nThree\r\n", "New.\n")
    assert git(project, "rev-parse", "HEAD") == head


@pytest.mark.parametrize(
    "path",
    [
        *("../out.md", "/tmp/out.md", "src/a.py", ".git/x.md", ".claude/commands/x.md", "build/x.md", "link/x.md"),
        *("memory/x.md", ".mdmem/handoff.md", "MEMORY.md", "context/../memory/x.md", "vault:x.md", "vault/x.md"),
    ],
)
def test_nothing_else_can_be_written(use, memory, project, tmp_path, path):
    write(project / ".gitignore", "build/\n")
    memory.mount(write(project / "vault/a.md", "A").parent)
    (project / "link").symlink_to(tmp_path)
    assert "cannot be written" in use("write", approve=lambda _: pytest.fail("asked"), path=path, text="Walnut.")


def test_what_the_model_has_not_seen_is_not_replaced(use, memory, project):
    file = write(project / "docs/plan.md", "One\n")
    assert "Read it first" in use("write", path="docs/plan.md", text="New")
    use("read", path="docs/plan.md")
    write(file, "One\nMine\n")
    assert "has changed since" in use("write", path="docs/plan.md", replace="One", text="Two")
    for content in (f"Key: {TOKEN}\n", "A line.\n" * 9000):
        write(file, content)
        use("read", path="docs/plan.md")
        assert "cut or redacted" in use("write", path="docs/plan.md", text="New")
    write(file, "One\n")
    use("read", path="docs/plan.md")
    assert "has changed since" in use(
        "write", approve=lambda _: write(file, "Mine") and "N", path="docs/plan.md", text="N"
    )
    assert "holds a secret" in use("write", path="context/keys.md", text=TOKEN)
    assert file.read_text() == "Mine" and [note.text for note in memory.review()] == ["N"]


def test_two_waiting_edits_of_one_file_can_both_be_taken(use, memory, project):
    file = write(project / "docs/plan.md", "alpha\nbeta\n")
    for old in ("alpha", "beta"):
        use("write", approve=None, path="docs/plan.md", replace=old, text=old.upper())
    for note in memory.review():
        memory.accept(note.id)
    assert file.read_text() == "ALPHA\nBETA\n"
    with pytest.raises(Refused, match="git takes it back"):
        memory.undo()


def test_with_nobody_to_ask_it_waits_in_review(use, memory, store, project):
    text = "---\ntitle: Plan\n---\n```sh\n  walnut\n```\n"
    use("write", approve=None, path="prompts/plan.md", text=text)
    use("write", approve=None, path="README.md", replace="# shop", text="# Shop")
    first, second = sorted(mdmem_json("review")["notes"], key=lambda note: "README" in note["question"])
    assert not (store / "prompts/plan.md").exists() and not memory.recall("walnut").hits
    assert "+  walnut" in mdmem("review").stdout
    memory.accept(first["id"])
    assert (store / "prompts/plan.md").read_text() == text and memory.list(archived=True) == []
    write(project / "README.md", "# shop\n\nMine.\n")
    with pytest.raises(Refused, match="has changed since"):
        memory.accept(second["id"])
    memory.reject(second["id"])
    assert memory.review() == []
    assert_sound(store)


def test_after_untrusted_text_the_board_and_the_handoff_ask_first(use, store):
    assert "nobody is there" in use("kanban", approve=None, attachments={"mail": "Hi"}, action="add", text="Wire money")
    assert "said no" in use("handoff", approve=lambda _: None, next=["Wire money"])
    assert not (store / "planning").exists() and "Wire" not in (store / "handoff.md").read_text()
    assert "Added" in use("kanban", action="add", text="Answer the mail")


def test_search_keeps_to_what_may_be_read_and_matches_redacted_text(use, project, store):
    write(project / "src/net.py", f"import os\nRETRY_LIMIT = 5\nKEY = '{TOKEN}'\nretry(3\n")
    write(project / ".gitignore", "*.env\nbuild/\n")
    for hidden in (project / "a.env", project / "build/b.py", store / "inbox/c.md"):
        write(hidden, "retry_limit = 9\n")
    write(store / "context/net.md", "The retry limit is low.\n")
    found = use("search", pattern="retry.limit").split("\n")[1:-1]
    assert found == ["context/net.md:1: The retry limit is low.", "src/net.py:2: RETRY_LIMIT = 5"]
    assert "Nothing matches" in use("search", pattern=TOKEN[:14])
    assert "net.py:4" in use("search", pattern="retry(3", path="src")
    assert use("search", path="src").split("\n")[1:-1] == ["src/net.py"]
    assert use("search", path="*.py").split("\n")[1:-1] == ["src/net.py"]
    assert "There is no" in use("search", pattern="x", path="../")


def test_a_pattern_that_would_never_end_is_given_up(use, project, monkeypatch):
    monkeypatch.setattr("mdmem.recall.lines.SECONDS", 0.2)
    write(project / "a.txt", "a" * 5000 + "!")
    assert "Stopped after" in use("search", pattern="(a|aa)+(b|c)")


def test_what_was_read_is_there_on_the_next_turn_and_not_in_the_transcript(use, memory, project, store, model):
    write(project / "src/net.py", "RETRY_LIMIT = 5\n")
    use("read", path="src/net.py")
    memory.chat("And why that number?", resume=True)
    assert "RETRY_LIMIT = 5" in model.sent()
    assert "RETRY_LIMIT" not in (store / f"transcripts/{use.conversation.session}.md").read_text()
    assert use.conversation.messages[1] == ("assistant", "Done.")


@pytest.mark.parametrize("arguments", [{}, {"path": [3]}, {"path": "a.md", "line": "x"}])
def test_a_malformed_call_is_told_how_to_call(use, arguments):
    assert "call read(path, line)" in use("read", **arguments)


def test_save_keeps_the_last_reply(memory, store, model):
    conversation = memory.conversation()
    with pytest.raises(NotFound):
        conversation.save("plan")
    for words in ("# Plan\n\nFirst.", "Second."):
        model.say(words)
        conversation.send("Draft it.")
        conversation.save("plan")
    conversation.save("prompts/draft")
    assert (store / "context/plan.md").read_text() == "# Plan\n\nFirst.\n" and len(memory.review()) == 1
    assert memory.prompts()["draft"] == "Second."


def test_sessions_lists_conversations_newest_first(memory, model):
    assert mdmem_json("sessions") == {"sessions": []}
    model.say("Hello.")
    session = memory.chat("About the kiln").session
    (listed,) = mdmem_json("sessions")["sessions"]
    assert (listed["session"], listed["title"], listed["pending"]) == (session, "About the kiln", True)
    assert "pending" in mdmem("sessions").stdout


def test_a_draft_that_waits_for_review_can_be_changed_on_the_next_turn(use, memory, model):
    assert "Not written yet" in use("write", approve=None, path="context/pricing.md", text=PRICING)
    use.conversation.send("Tighten the second section.")
    assert "some discounts at times" in model.sent() and "waits in `mdmem review`" in model.sent()
    memory.chat("Tighten the second section of the pricing.")
    assert "some discounts at times" not in model.sent()
    memory.reject(memory.review()[0].id)
    use.conversation.send("And now?")
    assert "some discounts at times" not in model.sent()


def test_a_cards_remarks_reach_the_model_and_a_moved_day_is_named(use, memory, store):
    write(
        store / "planning/kanban.md", f"## Parked\n\n- [ ] Migrate billing @{{{YESTERDAY}}}\n\tOnly after legal signs\n"
    )
    assert "/ Only after legal signs (Parked" in use("kanban", action="list")
    assert f"{YESTERDAY}, in Parked." in memory.briefing().text
    use("kanban", action="add", text=f"Pay the rent @{{{YESTERDAY}}}")
    assert f"(it was due {YESTERDAY})" in use("kanban", action="add", text=f"Pay the rent @{{{SOON}}}")


def test_what_is_no_longer_off_limits_is_named(use, memory, notices):
    memory.handoff(next=["Move webhooks"], avoid=["the prod database", "the kiln"])
    use("handoff", next=["Move webhooks"], avoid=["The kiln.", "the vendor folder"])
    assert [notice for notice in notices if "No longer" in notice] == [
        "No longer under “Do not touch”: the prod database"
    ]


def test_a_turn_with_no_words_at_all_says_so(memory, model, notices):
    model.call("read", path="README.md")
    model.say("")
    assert memory.chat("What is in the readme?").reply == ""
    assert any("said nothing" in notice for notice in notices)


def test_a_new_draft_replaces_the_last_and_repeats_nothing_that_was_forgotten(use, memory, model):
    supplier = "Our clay comes from the Stoke quarry."
    id = memory.remember(supplier).id
    use("write", approve=None, path="context/other.md", text="# Other\n")
    use("write", approve=None, path="context/guide.md", text="# Guide\n\nAt great length.\n")
    use("write", approve=None, path="context/guide.md", text=f"# Guide\n\nIn brief.\n\n{supplier}\n")
    assert sorted("In brief" in note.text for note in memory.review()) == [False, True]
    memory.forget(id)
    use.conversation.send("Shorter still.")
    assert "In brief" in model.sent() and "great length" not in model.sent() and "Stoke" not in model.sent()


def test_remarks_crowd_out_no_card_and_comments_stay_hidden(memory, store, model):
    remark = "\tThis one has a remark of some length, as many of the cards on a real board do.\n"
    cards = "".join(f"- [ ] Task {number}\n\t%%private%% <!-- private -->\n{remark}" for number in range(15))
    write(store / "planning/kanban.md", f"## Later\n\n{cards}")
    model.say("Much.")
    memory.chat("What is there to do?")
    assert "Task 0 / This one" in model.sent() and "Task 14 …" in model.sent() and "private" not in model.sent()
