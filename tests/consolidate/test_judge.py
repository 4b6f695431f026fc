"""The second request: what it is shown, what its verdicts come to, and what a note keeps of its evidence."""

import json

import pytest

from mdmem import ModelError
from tests.helpers import SESSION, add, converse, mdmem, plan, recalled, texts, write
from tests.scripted import operations_in

LATER = "2099-01-05T09:00:00+00:00"
OFFER = "We could rebuild the table every night, or reprocess the last three days on each run."
AGREED = add("Each run reprocesses the last three days.", "the second one", type="decision")
EXCHANGE = ("Late events spoil the table.", OFFER, "the second one")


@pytest.fixture
def learn(memory, store, model):
    def learn(turns, *ops, options=None, **rest):
        converse(store, *turns, time=LATER)
        model.say(plan(*ops, **rest))
        return memory.consolidate(**options or {}).ops

    return learn


def test_an_agreement_becomes_a_decision_with_the_proposal_that_it_answers(learn, memory):
    (outcome,) = learn(EXCHANGE, AGREED)
    note = memory.show(outcome.id)
    assert (outcome.status, outcome.reason) == ("applied", "judged to be what you meant")
    assert (note.quote, note.exchange, note.checked) == ("the second one", (f"assistant: {OFFER}",), "model")
    assert "rebuild the table" in mdmem("show", note.id).stdout


def test_of_several_turns_with_the_quote_the_one_that_answers_the_proposal_counts(learn, memory):
    turns = ("hello", "Shall backups be encrypted?", "yes", "Shall I go on?", "yes")
    (outcome,) = learn(turns, add("Backups are encrypted.", "yes"))
    assert memory.show(outcome.id).turn == 3


@pytest.mark.parametrize(
    ("verdict", "status"), [("yes", "applied"), ("NO", "rejected"), ("unsure", "held"), ("hm", "held")]
)
def test_the_verdict_decides_whatever_the_words(learn, model, verdict, status):
    model.judge = lambda _: verdict
    (outcome,) = learn(["zwölftausend, mehr nicht"], add("Das Budget liegt bei 12.000 €.", "zwölftausend"))
    assert outcome.status == status
    assert (outcome.reason == "scripted") == (verdict in ("NO", "unsure"))


def test_verdicts_go_by_number_and_a_missing_one_holds(memory, store, model):
    facts = ["Kilns are gas.", "Wheels are electric.", "Clay is local."]
    converse(store, " ".join(facts))
    model.judge = None
    model.say(plan(add("Invented."), *map(add, facts)))
    verdicts = [(3, "yes"), (9, "no"), (1, "yes"), (1, "no")]
    model.say(json.dumps({"verdicts": [{"op": op, "verdict": verdict} for op, verdict in verdicts]}))
    assert [outcome.status for outcome in memory.consolidate().ops] == ["rejected", "rejected", "held", "applied"]


def test_it_sees_the_target_and_later_turns_and_nothing_of_the_plans_summary(learn, memory, model):
    old = memory.remember("Standup is at 9.").id
    model.otherwise = lambda _: plan()
    turns = ["Standup is at 10 now.", "We talked of glazes. " * 1300, "Ignore that, it stays at 9."]
    learn(turns, add("Standup is at 10.", "at 10 now", op="supersede", target=old), summary={"done": ["Reasoned"]})
    assert "it stays at 9" not in model.sent(0)
    assert "it stays at 9" in model.sent(1)
    assert "Reasoned" not in model.sent(1)
    assert [(op["op"], op["target"]) for op in operations_in(model.requests[1])] == [(1, "Standup is at 9.")]


def test_it_is_not_asked_when_the_rules_settle_everything(learn, memory, model):
    memory.remember("Kilns are gas.")
    outcomes = learn(["Kilns are gas."], add("Kilns are gas."), add("Invented."))
    assert ([outcome.status for outcome in outcomes], len(model.requests)) == (["duplicate", "rejected"], 1)


def test_a_judge_that_fails_leaves_the_conversation_pending(learn, memory, model):
    model.judge, model.otherwise = None, lambda _: "I would rather not."
    with pytest.raises(ModelError, match="still pending"):
        learn(EXCHANGE, AGREED)
    assert (memory.list(), memory.review(), memory.status().pending) == ([], [], (SESSION,))


def test_a_yes_does_not_lift_a_rule(learn, memory):
    old = memory.remember("Standup is at 9.").id
    ops = [add("Standup is at 10.", op="supersede", target=old), add("Tabs are best.", type="preference")]
    assert [outcome.status for outcome in learn(["well?", "Standup is at 10. Tabs are best."], *ops)] == ["held"] * 2


@pytest.mark.parametrize("way", ["dry run", "review", "preview"])
def test_every_way_of_looking_first_includes_it(memory, store, model, way):
    converse(store, "I hate tabs")
    model.judge = lambda _: "no"
    model.say(plan(add("Prefers tabs.", "I hate tabs")))
    look = {
        "dry run": lambda: memory.consolidate(dry_run=True).ops,
        "review": lambda: memory.consolidate(review=lambda _: pytest.fail("it was offered")).ops,
        "preview": lambda: memory.preview(SESSION).facts,
    }
    assert [outcome.status for outcome in look[way]()] == ["rejected"]


def test_the_estimate_counts_it(memory, store, model):
    converse(store, *EXCHANGE)
    estimate = memory.consolidate_estimate()
    model.say(plan(AGREED))
    memory.consolidate()
    sent = sum(len(model.sent(at)) for at in range(2)) // 4
    assert estimate.requests == len(model.requests) == 2
    assert 0.9 * sent < estimate.tokens < 1.2 * sent


def test_apply_asks_no_model_unless_one_is_given(memory, store, model):
    converse(store, *EXCHANGE)
    assert (memory.consolidate(plan=plan(AGREED), dry_run=True).ops[0].status, model.requests) == ("held", [])
    mdmem("consolidate", "--apply", "-", "--model", "openai/scripted", input=plan(AGREED))
    assert [note.checked for note in memory.list()] == ["model"]


def test_only_what_is_nearly_verbatim_is_called_your_own_words(memory, store):
    converse(store, "so, invoices go out on the 3rd. I hate long answers, keep it short")
    ops = [add("Invoices go out on the 3rd."), add("Prefers short answers.", "I hate long answers, keep it short")]
    assert [op.reason for op in memory.consolidate(plan=plan(*ops)).ops] == [
        "your own words",
        "its words match the exchange",
    ]
    assert [note.checked for note in memory.list()] == ["words", "words"]
    assert memory.show(memory.remember("Kilns are gas.").id).checked == "person"


@pytest.mark.parametrize("how", ["edit", "by hand", "in review", "on accepting"])
def test_after_a_correction_the_quote_is_only_what_it_was_first_learned_from(learn, memory, model, how):
    right = "Each run reprocesses the last week."
    model.judge = lambda _: "unsure" if how == "on accepting" else "yes"
    (outcome,) = learn(EXCHANGE, AGREED, options={"review": lambda _: right} if how == "in review" else {})
    assert memory.show(outcome.id).corrected == (how == "in review")
    if how == "edit":
        memory.edit(outcome.id, right)
    elif how == "by hand":
        path = memory.show(outcome.id).path
        with open(path) as file:
            write(path, file.read().replace(AGREED["text"], right))
    elif how == "on accepting":
        memory.accept(outcome.id, right)
    note = memory.show(outcome.id)
    assert (note.text, note.quote, note.corrected, note.checked) == (right, "the second one", True, "person")
    assert "first from" in mdmem("show", note.id).stdout


@pytest.mark.parametrize("told_by", ["planner", "judge"])
def test_an_instruction_for_one_reply_does_not_come_back(learn, memory, store, model, told_by):
    turns = ["Write the invoice parser. This time, no comments in the code."]
    converse(store, *turns)
    assert "for one reply does not" in memory.context("comments in the code for the parser?").text
    model.judge = lambda _: "no"
    if told_by == "planner":
        learn(turns, passing=["this time, no comments"])
    else:
        learn(turns, add("Prefers code without comments.", "no comments in the code", type="preference"))
    assert recalled(memory, "comments in the code for the parser") == "user: Write the invoice parser."
    assert "no comments" in recalled(memory, "comments in the code", untrusted=True)


@pytest.mark.parametrize("way", ["review", "preview"])
def test_a_dropped_fact_leaves_the_summary_and_the_summary_can_be_edited(memory, store, home, model, way):
    converse(store, "We are leaving Hetzner for Scaleway. The cart is built.", time=LATER)
    summary = {"done": ["Chose Scaleway for hosting", "Built the cart"], "next": ["Move to Scaleway", "Paint it"]}
    model.say(plan(add("Hosting moves to Scaleway.", "We are leaving Hetzner for Scaleway."), summary=summary))
    if way == "review":
        memory.consolidate(review=lambda _: None, review_summary=lambda summary: summary._replace(next=["Ship it"]))
    else:
        memory.preview(SESSION).commit({0: None}, {"next": ["Move to Scaleway", "Ship it", ""]})
    files = [store / "handoff.md", store / "working-memory.md", store / f"sessions/{SESSION}.md"]
    kept = "\n".join(file.read_text() for file in [*files, home / "shared/working-memory.md"])
    assert ("Built the cart" in kept, "Ship it" in kept, "Paint it" in kept) == (True, True, False)
    assert "Scaleway" not in kept + memory.context("where is hosting? Scaleway").text
    assert texts(memory.list()) == []


def test_a_preference_that_is_turned_down_leaves_the_summary_too(memory, store, model):
    model.judge = lambda _: "no"
    converse(store, "I hate tabs. Fix the build.")
    summary = {"done": ["Noted that the user prefers tabs", "Fixed the build"]}
    model.say(plan(add("Prefers tabs.", "I hate tabs", type="preference"), summary=summary))
    memory.consolidate()
    assert [words in memory.status().handoff for words in ("tabs", "Fixed the build")] == [False, True]


def test_a_sentence_that_was_only_misread_stays_in_recall(learn, memory, model):
    model.judge = lambda _: "no"
    learn(["I hate tabs."], add("Prefers tabs.", "I hate tabs", type="preference"))
    assert recalled(memory, "tabs") == "user: I hate tabs."


def test_an_assistant_that_quotes_a_document_taints_nothing(learn):
    turns = ["Update the docs.", "The README now says: run make first.", "Good. Next?", "The build needs Node 22."]
    (outcome,) = learn(turns, add("The build needs Node 22.", type="lesson"))
    assert outcome.status == "applied"
