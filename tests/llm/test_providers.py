"""Each provider's documented behaviour, played on loopback, on the route that its default settings take."""

import json
from contextlib import ExitStack

import httpx
import pytest

from mdmem.errors import ModelError, Unanswered
from mdmem.llm import Tool
from tests.llm.conftest import HELLO
from tests.llm.helpers import serving

TOOLS = [Tool("recall", "Search memory.", {"type": "object", "properties": {}})]
JSON = {"Content-Type": "application/json"}
CALL = {"id": "c1", "type": "function", "function": {"name": "recall", "arguments": "{}"}}
AFTER_A_TOOL = [
    *HELLO,
    {"role": "assistant", "content": "Noted.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "ok"},
]


@pytest.fixture
def provider(make, monkeypatch):
    """Makes a model with no endpoint set. What it sends to its provider's host goes to `answer` instead."""

    def provider(name, answer):
        url = httpx.URL(servers.enter_context(serving(answer)))
        send = httpx.HTTPTransport.handle_request

        def to_loopback(transport, request):
            request.url = request.url.copy_with(scheme="http", host=url.host, port=url.port)
            return send(httpx.HTTPTransport(), request)

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", to_loopback)
        monkeypatch.setenv(f"{name.partition('/')[0].upper()}_API_KEY", "made-up")
        return make(name)

    with ExitStack() as servers:
        yield provider


def completion(body, **message):
    message = {"role": "assistant", "content": "Hi", **message}
    head = {"id": "1", "created": 1, "model": body["model"], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
    if not body.get("stream"):
        return 200, head | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}, JSON
    pieces = [{"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": "stop"}]
    events = "".join(f"data: {json.dumps(head | {'choices': [piece]})}\n\n" for piece in pieces)
    return 200, f"{events}data: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"}


@pytest.fixture(params=[None, len], ids=["whole", "streamed"])
def on_text(request):
    return request.param


@pytest.mark.parametrize(("tools", "route"), [(TOOLS, "/v1/responses"), ((), "/v1/chat/completions")])
def test_openai_is_told_to_keep_nothing_and_no_credit_is_called_that(provider, tools, route, on_text):
    asked = []

    def answer(path, body):
        asked.append((path, body.get("store")))
        return (
            429,
            {"error": {"message": "See your plan.", "type": "insufficient_quota", "code": "insufficient_quota"}},
            JSON,
        )

    with pytest.raises(ModelError, match="no credit"):
        provider("openai/gpt-6-sol", answer).reply(HELLO, max_tokens=50, tools=tools, on_text=on_text)
    assert asked == [(route, False)]


@pytest.mark.parametrize(
    ("status", "words", "shown"),
    [
        (429, "Top up your balance", "no credit"),
        (403, "The team has hit its spending cap", "no credit"),
        (403, "Not in your region", "Not in your region"),
        (429, "Daily allowance used", "Daily allowance used"),
    ],
)
def test_a_status_with_many_causes_names_the_true_one(provider, status, words, shown):
    model = provider(
        "openai/gpt-6-sol", lambda *_: (status, {"error": {"message": words}}, JSON | {"Retry-After": "0"})
    )
    with pytest.raises(ModelError, match=shown):
        model.reply(HELLO, max_tokens=50)


def test_a_turn_may_end_with_no_words_after_a_tool_but_not_otherwise(server, ask):
    server.say("")
    assert ask(AFTER_A_TOOL, tools=TOOLS).text == ""
    server.say("")
    with pytest.raises(ModelError, match="empty"):
        ask()


@pytest.mark.parametrize("wire", ["anthropic"])
def test_claude_caches_the_history_up_to_its_last_reply(server, ask):
    turns = [{"role": role, "content": f"{role} {at}"} for at in (1, 2) for role in ("assistant", "user")]
    server.say("Hi")
    ask([*HELLO, *turns])
    assert ["cache_control" in str(message) for message in server.requests[0]["messages"]] == [0, 0, 0, 1, 0]


def test_a_request_is_cut_down_to_groqs_free_plan(provider, on_text):
    prompt = 3000

    def answer(_, body):
        if (wanted := prompt + (body.get("max_tokens") or body["max_completion_tokens"])) <= 8000:
            return completion(body)
        words = f"Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested {wanted}"
        return 413, {"error": {"message": words, "type": "tokens", "code": "rate_limit_exceeded"}}, JSON

    model = provider("groq/openai/gpt-oss-120b", answer)
    assert model.reply(HELLO, max_tokens=8192, on_text=on_text).text == "Hi"
    prompt = 9000
    with pytest.raises(ModelError, match=r"Limit 8000.*smaller `window`"):
        model.reply(HELLO, max_tokens=8192, on_text=on_text)


def test_openrouter_gets_its_reasoning_details_back(provider, on_text):
    details, asked = [{"type": "reasoning.encrypted", "data": "abc"}], []

    def answer(_, body):
        asked.append(body)
        return completion(body, reasoning_details=details, tool_calls=[CALL | {"index": 0}])

    model = provider("openrouter/google/gemini-flash-latest", answer)
    reply = model.reply(HELLO, max_tokens=50, tools=TOOLS, on_text=on_text)
    model.reply([*HELLO, reply.as_message(), AFTER_A_TOOL[-1]], max_tokens=50, tools=TOOLS)
    assert asked[1]["messages"][2]["reasoning_details"] == details


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-4.6", "google/gemini-flash-latest", "x-ai/grok-4.7:online"])
def test_openrouters_names_find_their_models_facts(make, name):
    assert make(f"openrouter/{name}").window > 100_000


def test_a_model_that_is_newer_than_the_price_list_has_no_price(provider):
    for name, is_known in (("openai/gpt-5.5", True), ("openai/gpt-99", False)):
        cost = provider(name, lambda _, body: completion(body)).reply(HELLO, max_tokens=50).cost
        assert cost > 0 if is_known else cost is None


def test_gemini_is_waited_for_as_long_as_it_asks(provider, notices, on_text):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.25s"}
    error = {"error": {"code": 429, "message": "Quota", "status": "RESOURCE_EXHAUSTED", "details": [wait]}}
    with pytest.raises(ModelError, match="rate limited"):
        provider("gemini/gemini-flash-latest", lambda *_: (429, error, JSON)).reply(
            HELLO, max_tokens=9, on_text=on_text
        )
    assert "again in 0.25 s" in notices[0]


@pytest.mark.parametrize(("capabilities", "room"), [(["completion", "thinking"], 4096), (["completion"], 0)])
def test_an_ollama_model_that_thinks_gets_room_for_it(make, capabilities, room):
    options = []

    def answer(path, body):
        options.extend([body["options"]] if path == "/api/chat" else [])
        said = {"model": "m", "message": {"role": "assistant", "content": "Hi"}, "done": True, "done_reason": "stop"}
        return 200, said if path == "/api/chat" else {"capabilities": capabilities}, JSON

    with serving(answer) as url:
        make("ollama/m", api_base=url).reply(HELLO, max_tokens=16)
    assert (options[0]["num_predict"], options[0]["num_ctx"]) == (16 + room, 8192 + room)


@pytest.mark.parametrize("words", ["Failed to call a function.", "tool call validation failed: expected array"])
def test_one_bad_tool_call_on_groq_is_tried_again_with_the_tools(provider, words, on_text):
    offered = []

    def answer(_, body):
        offered.append("tools" in body)
        error = {"message": words, "type": "invalid_request_error", "code": "tool_use_failed"}
        return (400, {"error": error}, JSON) if len(offered) == 1 else completion(body)

    model = provider("groq/openai/gpt-oss-120b", answer)
    assert model.reply(HELLO, max_tokens=50, tools=TOOLS, on_text=on_text).text == "Hi"
    assert offered == [True, True] and model.has_tools


def test_so_is_one_on_gemini_after_a_tool(provider, on_text):
    good = {"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    candidates = [{"finishReason": "MALFORMED_FUNCTION_CALL"}, good]

    def answer(path, _):
        usage = {"promptTokenCount": 9, "candidatesTokenCount": 1, "totalTokenCount": 10}
        body = json.dumps({"candidates": [candidates.pop(0)], "usageMetadata": usage})
        return 200, (f"data: {body}\n\n" if "stream" in path else body).encode(), JSON

    model = provider("gemini/gemini-2.5-flash", answer)
    assert model.reply(AFTER_A_TOOL, max_tokens=50, tools=TOOLS, on_text=on_text).text == "Hi"


def test_claudes_spending_limit_is_no_fault_of_one_conversation(provider, on_text):
    error = {"type": "invalid_request_error", "message": "You have reached your specified API usage limits."}
    model = provider("anthropic/claude-sonnet-4-5", lambda *_: (400, {"type": "error", "error": error}, JSON))
    with pytest.raises(ModelError, match=r"spending limit.*raise the limit") as caught:
        model.reply(HELLO, max_tokens=50, on_text=on_text)
    assert not isinstance(caught.value, Unanswered)


def test_an_error_in_openrouters_stream_is_a_reply_that_broke_off(provider):
    head = {"id": "1", "created": 1, "model": "m", "choices": [{"index": 0, "delta": {"content": "It is safe to"}}]}
    events = (head, head | {"error": {"code": "server_error", "message": "Provider disconnected"}})
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    model = provider("openrouter/openai/gpt-4o", lambda *_: (200, stream, {"Content-Type": "text/event-stream"}))
    with pytest.raises(ModelError, match="broke off"):
        model.reply(HELLO, max_tokens=50, on_text=len)
