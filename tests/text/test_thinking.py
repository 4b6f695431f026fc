import pytest

from mdmem.text import thinking
from tests.helpers import mdmem

FORMS = [
    "<think>The secret draft.</think>\n\nHello there.",
    "\n<thinking>\nThe secret draft.\n</thinking>Hello there.",
    "[THINK]The secret draft.[/THINK]Hello there.",
    "<|channel|>analysis<|message|>The secret draft.<|end|><|start|>assistant<|channel|>final<|message|>Hello there.",
    "<think></think><think>The secret draft.</think>Hello there.",
    "<|start|>assistant<|channel|>analysis<|message|>The secret draft.<|channel|>final<|message|>Hello there.",
    "<|START_THINKING|>The secret draft.<|END_THINKING|>Hello there.",
    "<Think>The secret draft.</Think>Hello there.",
    "The secret draft.\n</think>\n\nHello there.",
    "The secret draft.</think>Hello there.",
]


@pytest.mark.parametrize("reply", FORMS)
def test_thinking_is_no_reply_and_no_memory(memory, store, model, reply):
    model.otherwise = lambda _: reply
    first, shown = memory.chat("hi"), []
    assert memory.chat("hi", on_text=shown.append).reply == first.reply == "".join(shown) == "Hello there."
    assert "secret" not in (store / "transcripts" / f"{first.session}.md").read_text()


def test_thinking_in_the_middle_of_a_reply_is_not_kept(memory, store, model):
    model.say("One moment.\n<think>The secret draft.</think>\nHello there.")
    assert memory.chat("hi").reply == "One moment.\nHello there."


def test_it_never_reaches_a_pipe_even_the_first_time(memory, model):
    model.say(FORMS[-2])
    assert mdmem("chat", "hi").stdout == "Hello there.\n"


def test_a_model_that_stops_thinking_streams_again(memory, model):
    pieces = []
    for reply in (FORMS[-1], "Hello there.", "Hello there."):
        model.say(reply)
        memory.chat("hi", on_text=(shown := []).append)
        pieces.append(shown)
    assert pieces[1:] == [["Hello there."], ["Hello ", "there."]]


@pytest.mark.parametrize(
    "reply",
    [
        "Qwen ends its reasoning with `</think>`.",
        "The tag </think> ends the reasoning.",
        "Strip it:\n```\ntext.split('x')\n</think>\n```",
        "It wraps text in <think>like this</think> first.",
        '{"quote": "we strip\\n</think>\\nfrom replies"}',
    ],
)
def test_a_reply_that_speaks_of_the_marks_stays_whole(reply):
    assert thinking.answer(reply) == reply
