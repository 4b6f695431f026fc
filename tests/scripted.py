"""A model that says what a test tells it to, over real HTTP, in the OpenAI and Anthropic wire formats."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

WIRES = ("openai", "anthropic")
KEY = "sk-scripted-not-a-real-key"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_call_numbers = count(1)


@dataclass
class Answer:
    text: str = ""
    delay: float = 0.0
    cut_after: int | None = None
    finish: str = "stop"
    tool: str | None = None
    arguments: dict = field(default_factory=dict)
    call_id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")

    @property
    def chunks(self):
        """A word at a time, or a tool's arguments in two halves."""
        if self.tool:
            arguments = json.dumps(self.arguments)
            return [arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]]
        return re.findall(r"\S+\s*|\s+", self.text)


@dataclass
class Error:
    status: int
    message: str
    retry_after: float = 0


class ScriptedServer:
    """Answers each request with the next thing queued. A token is 4 characters in, or a chunk out."""

    def __init__(self):
        self.requests = []  # parsed bodies
        self.headers = []  # of each request
        self.otherwise = None  # request body -> text, for when the queue is empty
        self.judge = lambda op: "yes"  # an operation as the judge is shown it -> its verdict; None to use the queue
        self.hung_up = threading.Event()  # a client left in the middle of an answer
        self.closing = threading.Event()
        self._queue = deque()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.script = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def say(self, text, *, delay=0.0, cut_after=None, finish="stop"):
        """`delay` comes before each chunk. After `cut_after` chunks the connection just ends."""
        self._queue.append(Answer(text, delay, cut_after, finish))

    def hang(self):
        """Takes the request, and sends not even a header."""
        self._queue.append(Answer(finish="never"))

    def call(self, tool_name, /, **arguments):
        self._queue.append(Answer(finish="tool", tool=tool_name, arguments=arguments))

    def fail(self, status, message="", times=1, *, retry_after=0):
        self._queue.extend([Error(status, message or f"scripted failure {status}", retry_after)] * times)

    def env(self, wire="openai"):
        """litellm knows neither model, so no update of its tables changes a test."""
        model = {"openai": "openai/scripted", "anthropic": "anthropic/claude-scripted"}[wire]
        return {"MDMEM_MODEL": model, "MDMEM_API_BASE": self.url, f"{wire.upper()}_API_KEY": KEY}

    def sent(self, index=-1):
        """All the text of a request's messages: system, tool calls and their results included."""
        body = self.requests[index]
        return "\n".join(_texts([body.get("system"), body["messages"]]))

    def next_answer(self, body):
        if self.judge and (ops := operations_in(body)):
            verdicts = [{"op": op["op"], "reason": "scripted", "verdict": self.judge(op)} for op in ops]
            return Answer(json.dumps({"verdicts": verdicts}))
        try:
            return self._queue.popleft()
        except IndexError:
            return Answer(self.otherwise(body)) if self.otherwise else Error(400, "the script has run out")


def operations_in(body):
    """The operations of a request to the judge; none for any other request."""
    listed = re.search(r"(?s)<operations>\n(.*)\n</operations>", "\n".join(_texts(body["messages"][:1])))
    return list(map(json.loads, listed[1].split("\n"))) if listed else []


def _texts(part):
    if isinstance(part, str):
        yield part
    elif isinstance(part, list):
        for item in part:
            yield from _texts(item)
    elif isinstance(part, dict):
        yield from _texts([part.get(key) for key in ("text", "content", "tool_calls", "function", "arguments")])
        if "input" in part:
            yield json.dumps(part["input"])


class OpenAI:
    def __init__(self, body, answer, tokens_in):
        self.body, self.answer = body, answer
        self.finish = {"tool": "tool_calls"}.get(answer.finish, answer.finish)
        out = len(answer.chunks)
        self.usage = {"prompt_tokens": tokens_in, "completion_tokens": out, "total_tokens": tokens_in + out}

    def whole(self):
        message = {"role": "assistant", "content": self.answer.text}
        if self.answer.tool:
            message |= {"content": None, "tool_calls": [self._call(json.dumps(self.answer.arguments))]}
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        return self._envelope("chat.completion", choices=[choice], usage=self.usage)

    def opening(self):
        calls = {"tool_calls": [{"index": 0, **self._call("")}]} if self.answer.tool else {"content": ""}
        return self._delta({"role": "assistant", **calls})

    def chunk(self, text):
        if self.answer.tool:
            return self._delta({"tool_calls": [{"index": 0, "function": {"arguments": text}}]})
        return self._delta({"content": text})

    def ending(self):
        wanted = self.body.get("stream_options", {}).get("include_usage")
        usage = self._event(choices=[], usage=self.usage) if wanted else ""
        return self._delta({}, self.finish) + usage + "data: [DONE]\n\n"

    def _call(self, arguments):
        function = {"name": self.answer.tool, "arguments": arguments}
        return {"id": self.answer.call_id, "type": "function", "function": function}

    def _delta(self, delta, finish=None):
        return self._event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def _event(self, **fields):
        return f"data: {json.dumps(self._envelope('chat.completion.chunk', **fields))}\n\n"

    def _envelope(self, kind, **fields):
        return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": self.body["model"], **fields}


class Anthropic:
    def __init__(self, body, answer, tokens_in):
        self.body, self.answer = body, answer
        self.finish = {"stop": "end_turn", "length": "max_tokens", "tool": "tool_use"}[answer.finish]
        self.usage = {"input_tokens": tokens_in, "output_tokens": len(answer.chunks)}

    def whole(self):
        return self._message([self._block(self.answer.text, self.answer.arguments)], self.finish)

    def opening(self):
        start = self._event("message_start", message=self._message([], None))
        return start + self._event("content_block_start", index=0, content_block=self._block("", {}))

    def chunk(self, text):
        if self.answer.tool:
            delta = {"type": "input_json_delta", "partial_json": text}
        else:
            delta = {"type": "text_delta", "text": text}
        return self._event("content_block_delta", index=0, delta=delta)

    def ending(self):
        return (
            self._event("content_block_stop", index=0)
            + self._event("message_delta", delta={"stop_reason": self.finish}, usage=self.usage)
            + self._event("message_stop")
        )

    def _block(self, text, arguments):
        if self.answer.tool:
            return {
                "type": "tool_use",
                "id": self.answer.call_id,
                "name": self.answer.tool,
                "input": arguments,
            }
        return {"type": "text", "text": text}

    def _message(self, content, finish):
        envelope = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.body["model"]}
        return {**envelope, "content": content, "stop_reason": finish, "usage": self.usage}

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script.requests.append(body)
        script.headers.append(self.headers)
        try:
            self._answer(body, script.next_answer(body))
        except ConnectionError:
            script.hung_up.set()

    def log_message(self, *_):
        """Tests read stderr."""

    def _answer(self, body, answer):
        if isinstance(answer, Error):
            return self._error(answer)
        if answer.finish == "never":
            return self.server.script.closing.wait()
        tokens_in = len("".join(_texts([body.get("system"), body["messages"]]))) // 4 + 1
        wire = (Anthropic if self.path.endswith("/messages") else OpenAI)(body, answer, tokens_in)
        return self._stream(wire, answer) if body.get("stream") else self._whole(wire, answer)

    def _error(self, error):
        detail = {"type": ERROR_TYPES.get(error.status, "api_error"), "message": error.message}
        retryable = error.status == 429 or error.status >= 500
        self._start(error.status, "application/json", {"Retry-After": error.retry_after} if retryable else {})
        self.wfile.write(json.dumps({"type": "error", "error": detail}).encode())

    def _whole(self, wire, answer):
        self.server.script.closing.wait(answer.delay * len(answer.chunks))
        data = json.dumps(wire.whole()).encode()
        self._start(200, "application/json", {"Content-Length": len(data)})
        self.wfile.write(data if answer.cut_after is None else data[: len(data) // 2])

    def _stream(self, wire, answer):
        # With no length and no chunked encoding, a cut looks to HTTP like a proper end: the hardest case.
        self._start(200, "text/event-stream", {})
        self.wfile.write(wire.opening().encode())
        for text in answer.chunks[: answer.cut_after]:
            if not self._pause(answer.delay):
                return
            self.wfile.write(wire.chunk(text).encode())
        if answer.cut_after is None:
            self.wfile.write(wire.ending().encode())

    def _pause(self, seconds):
        """Wait as a provider does, with keep-alive comments. False once the server is closing."""
        while seconds > 0:
            if self.server.script.closing.wait(min(seconds, 0.1)):
                return False
            self.wfile.write(b": keep-alive\n\n")
            seconds -= 0.1
        return True

    def _start(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
