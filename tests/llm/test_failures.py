import signal
import threading
import time

import pytest

from mdmem.errors import ModelError, WindowExceeded
from mdmem.llm import attempts
from tests.llm.conftest import HELLO
from tests.llm.test_replies import RECALL
from tests.scripted import KEY


def failure(action, *arguments, **options):
    with pytest.raises(ModelError) as caught:
        action(*arguments, **options)
    line = str(caught.value)
    assert "\n" not in line
    assert KEY not in line
    return line


def test_a_missing_key_names_its_variable(server, wire, make):
    line = failure(make(server.env(wire)["MDMEM_MODEL"]).reply, HELLO, max_tokens=5)
    assert f"needs a key: set {wire.upper()}_API_KEY" in line


def test_an_endpoint_that_wants_a_key_names_the_variable(server, make):
    server.fail(401)
    assert "set OPENAI_API_KEY" in failure(make("mine", api_base=server.url).reply, HELLO, max_tokens=5)


def test_a_wrong_key_names_its_variable_and_is_not_retried(server, wire, ask, capfd):
    server.fail(401, f"Incorrect key provided: {KEY}")
    assert f"check {wire.upper()}_API_KEY" in failure(ask)
    assert len(server.requests) == 1
    assert capfd.readouterr() == ("", "")


def test_a_refusal_is_quoted_on_one_line_without_the_key(server, ask):
    server.fail(400, f"odd\nrequest \x1b[2J from {KEY}")
    line = failure(ask)
    assert "odd" in line
    assert "\x1b" not in line
    assert "litellm" not in line


def test_an_unknown_provider_names_the_flag(make):
    assert "--model" in failure(make("nonesuch/model").reply, HELLO, max_tokens=5)


def test_an_unknown_model_names_the_flag(server, ask):
    server.fail(404)
    assert "was not found: check --model" in failure(ask)


@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_passing_failures_are_retried_aloud(server, ask, notices, status):
    server.fail(status, times=2)
    server.say("ok")
    assert ask().text == "ok"
    assert ["trying again" in notice for notice in notices] == [True, True]


def test_retries_are_bounded(server, ask):
    server.fail(429, times=9)
    assert "is rate limited: wait" in failure(ask)
    assert len(server.requests) == 3


def test_a_short_retry_after_is_honoured_and_a_long_one_ends_the_tries(server, ask, notices):
    server.fail(429, retry_after=0.2)
    server.fail(429, retry_after=3600)
    started = time.monotonic()
    assert "rate limited" in failure(ask)
    assert time.monotonic() - started >= 0.2
    assert len(server.requests) == 2
    assert notices[0].endswith("in 0.2 s")


@pytest.mark.parametrize("on_text", [None, len])
def test_an_unreachable_endpoint_is_named_without_its_password(server, wire, make, nowhere, notices, on_text):
    model = make(server.env(wire)["MDMEM_MODEL"], api_base=nowhere.replace("//", "//me:hunter2@"))
    line = failure(model.reply, HELLO, max_tokens=5, on_text=on_text)
    assert f"at {nowhere} could not be reached" in line
    assert "--api-base" in line
    assert len(notices) == 2


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
    ],
)
def test_overflow_has_its_own_error(server, ask, message):
    server.fail(400, message)
    with pytest.raises(WindowExceeded, match="`window`"):
        ask(schema={"type": "object"})
    assert len(server.requests) == 1


@pytest.mark.parametrize(("text", "finish"), [("", "stop"), (" \n", "stop"), ("", "length")])
def test_an_empty_reply_is_a_failure(server, ask, text, finish):
    server.say(text, finish=finish)
    assert "empty reply" in failure(ask)


def test_tools_are_kept_when_dropping_them_did_not_help(server, model, ask, notices):
    server.fail(400, "bad tool message", times=2)
    assert "bad tool message" in failure(ask, tools=[RECALL])
    assert model.has_tools
    assert notices == []


@pytest.mark.parametrize("chunks", [2, 4])
def test_a_cut_stream_is_a_failure_and_is_not_repeated(server, model, chunks, capfd):
    server.say("one two three four", cut_after=chunks)
    server.say("again")
    pieces = []
    assert "broke off" in failure(model.reply, HELLO, max_tokens=50, on_text=pieces.append)
    assert (len(pieces), len(server.requests)) == (chunks, 1)
    assert capfd.readouterr() == ("", "")


def test_a_cut_before_any_text_is_retried(server, ask):
    server.say("lost", cut_after=0)
    server.say("found")
    assert ask().text == "found"


@pytest.mark.parametrize("delay", [0.05, 30], ids=["trickle", "keep-alive"])
def test_the_deadline_applies_though_bytes_keep_coming(server, ask, monkeypatch, delay):
    server.say("loaded")
    ask()
    monkeypatch.setattr(attempts, "DEADLINE", 0.5)
    server.say(" ".join(map(str, range(600))), delay=delay)
    started = time.monotonic()
    assert "timed out" in failure(ask)
    assert time.monotonic() - started < 10


@pytest.mark.parametrize("error", [KeyboardInterrupt, BrokenPipeError, ValueError])
def test_what_the_listener_raises_closes_the_stream_and_passes_through(server, model, error):
    def on_text(text):
        raise error

    server.say(" ".join(map(str, range(1000))), delay=0.02)
    with pytest.raises(error) as caught:  # keeping the traceback, so that no finaliser does the closing
        model.reply(HELLO, max_tokens=50, on_text=on_text)
    assert server.hung_up.wait(5)
    assert caught.type is error
    assert len(server.requests) == 1


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_while_waiting_for_a_chunk_closes_the_stream(server, model):
    interrupt = threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    server.say("slow words keep coming", delay=1)
    with pytest.raises(KeyboardInterrupt):
        model.reply(HELLO, max_tokens=50, on_text=lambda text: interrupt.start())
    assert server.hung_up.wait(2)
    server.say("still works")
    assert model.reply(HELLO, max_tokens=50).text == "still works"


def test_a_content_filter_is_named_and_not_taken_for_a_refused_option(server, ask):
    server.fail(400, "The prompt triggered the content management policy.")
    assert "content filter" in failure(ask)
