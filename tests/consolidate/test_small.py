"""The embedded path, with a stand-in that gives the probabilities which a small model would."""

import pytest

from mdmem.llm import Model, Reply
from mdmem.llm.embedded.weights import Weights
from tests.helpers import converse, texts

LATER = "2099-01-05T09:00:00+00:00"


@pytest.fixture
def small(monkeypatch):
    """What the model makes of each kind of question, as functions of its text."""
    mind = {"label": lambda _: {"dec": 0.5, "fact": 0.3}, "note": lambda _: "project: The queue is Postgres."}
    mind |= {"right": lambda _: 0.9, "outdated": lambda _: 0.1, "closed": lambda _: 0.1, "trap": lambda _: 0.1}

    def reply(self, messages, *, max_tokens, choices=None, **_):
        asked, text, odds = messages[-1]["content"], "", {}
        if choices == ("yes", "no"):
            question = asked.rpartition("\n")[2]
            yes = mind[next((kind for kind in ("right", "outdated", "closed") if kind in question), "trap")](asked)
            odds = {"yes": yes * 0.9, "no": (1 - yes) * 0.9, "the": 0.1}
        elif choices:
            odds = mind["label"](asked)
        else:
            text = mind["note"](asked) if ">>" in asked else "add a worker; retry jobs"
        return Reply(text, (), 1, 1, 0.0, False, first_word=odds)

    monkeypatch.setenv("MDMEM_MODEL", "local")
    monkeypatch.setattr(Model, "reply", reply)
    return mind


@pytest.mark.parametrize(("chance", "status"), [(0.9, "applied"), (0.5, "held"), (0.1, "rejected")])
def test_the_middle_is_held(memory, store, small, chance, status):
    small["right"] = lambda _: chance
    converse(store, "the queue is plain Postgres now")
    (outcome,) = memory.consolidate().ops
    assert (outcome.status, outcome.text) == (status, "The queue is Postgres.")
    assert outcome.cues == (() if status == "rejected" else ("add a worker", "retry jobs"))


def test_a_change_of_mind_needs_no_word_in_common(memory, store, small):
    memory.remember("Jobs wait in Redis.")
    memory.remember("Standup is at nine.")
    small["outdated"] = lambda asked: 0.8 if "Redis" in asked else 0.1
    converse(store, "the queue is plain Postgres now", time=LATER)
    memory.consolidate(confirm=lambda change: change.replaces == ("Jobs wait in Redis.",))
    assert texts(memory.list()) == ["Standup is at nine.", "The queue is Postgres."]


def test_a_short_answer_is_read_with_the_reply_before_it(memory, store, small):
    small["label"] = lambda asked: {"decision" if asked.endswith("Postgres?] yes") else "chat": 1.0}
    converse(store, "jobs get lost", "Shall the queue be Postgres?", "yes")
    memory.consolidate()
    (note,) = memory.list()
    assert (note.quote, note.exchange) == ("yes", ("assistant: Shall the queue be Postgres?",))


def test_a_trap_that_the_assistant_found_is_a_lesson(memory, store, small):
    small |= {
        "label": lambda _: {"problem": 1.0},
        "trap": lambda _: 0.6,
        "note": lambda _: "project: The image lacks fonts.",
    }
    converse(store, "the letters are boxes", "Found it. The slim image lacks fonts.")
    memory.consolidate()
    assert [(note.type, note.quote) for note in memory.list()] == [("lesson", "The slim image lacks fonts.")]


def test_it_closes_a_step_and_opens_the_next(memory, store, small):
    memory.handoff(next=["Order more clay", "Paint the door"])
    small |= {"label": lambda asked: {"plan" if "shelves" in asked else "chat": 1.0}, "closed": lambda _: 0.9}
    converse(store, "The clay arrived. Next I will sand the shelves.", time=LATER)
    memory.consolidate()
    assert [words in memory.status().handoff for words in ("clay", "Paint the door", "shelves")] == [False, True, True]


@pytest.mark.parametrize(("size", "kept"), [(1_820_000_000, ["the queue is plain Postgres now"]), (2_490_000_000, [])])
def test_a_model_too_small_to_judge_keeps_the_persons_words(memory, store, small, monkeypatch, size, kept):
    monkeypatch.setattr(Weights, "size", lambda _: size)
    small["right"] = lambda _: 0.1
    converse(store, "the queue is plain Postgres now")
    memory.consolidate()
    assert texts(memory.list()) == kept


@pytest.fixture
def tiny(small, monkeypatch):
    monkeypatch.setattr(Weights, "size", lambda _: 1_820_000_000)


@pytest.mark.semantic
@pytest.mark.slow
def test_with_such_a_model_the_person_is_asked_about_a_note_of_like_meaning(memory, store, tiny):
    memory.remember("A newsletter is sent each week.")
    memory.remember("The office dog is Biscuit.")
    memory.index()
    converse(store, "we email subscribers monthly now", time=LATER)
    memory.consolidate(confirm=lambda _: True)
    assert texts(memory.list()) == ["The office dog is Biscuit.", "we email subscribers monthly now"]


@pytest.mark.semantic
@pytest.mark.slow
def test_with_such_a_model_only_the_closest_rival_is_held(memory, store, tiny):
    memory.remember("The database is MySQL.")
    memory.remember("Deploys go out on Tuesdays.")
    memory.index()
    said = "Database backups now run at two. The database is Postgres now, not MySQL. Standup is on Mondays."
    converse(store, said, time=LATER)
    ops = memory.consolidate().ops
    assert [(op.status, op.replaces) for op in ops] == [
        ("applied", ()),
        ("held", ("The database is MySQL.",)),
        ("applied", ()),
    ]
