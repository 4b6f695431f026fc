"""The scripted model as coding agents meet it: two more wire formats, and side requests that take no turn."""

import json

from tests.scripted import Answer, Anthropic, Handler, OpenAI, ScriptedServer


class Responses:
    """OpenAI's Responses API. Codex's model calls every tool from a script that it gives to `exec`."""

    def __init__(self, body, answer, tokens_in):
        self.answer = answer

    def opening(self):
        return self._event("response.created", response={"id": self.answer.call_id})

    def chunk(self, _):
        return ""

    def ending(self):
        answer = self.answer
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.text}]}
        if answer.tool:
            script = f"text(await tools.{answer.tool}({json.dumps(answer.arguments)}))"
            item = {"type": "custom_tool_call", "name": "exec", "call_id": answer.call_id, "input": script}
        done = {"id": answer.call_id, "usage": {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}}
        return self._event("response.output_item.done", item=item) + self._event("response.completed", response=done)

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class Gemini(Responses):
    def opening(self):
        return ""

    def whole(self):
        answer = self.answer
        part = (
            {"functionCall": {"name": answer.tool, "args": answer.arguments}} if answer.tool else {"text": answer.text}
        )
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}

    def ending(self):
        return f"data: {json.dumps(self.whole())}\n\n"


class AgentHandler(Handler):
    def _answer(self, body, answer):
        paths = {"/messages": Anthropic, "/responses": Responses, "/models/": Gemini, "/chat/": OpenAI}
        wire = next(wire for path, wire in paths.items() if path in self.path)(body, answer, 9)
        is_streamed = body.get("stream") or "stream" in self.path
        return self._stream(wire, answer) if is_streamed else self._whole(wire, answer)


class AgentServer(ScriptedServer):
    def __init__(self):
        super().__init__()
        self._http.RequestHandlerClass = AgentHandler
        self.plan = {"ops": []}

    def next_answer(self, body):
        sent = json.dumps(body)
        if "<operations>" in sent:
            return Answer('{"verdicts": [{"op": 1, "reason": "scripted", "verdict": "yes"}]}')
        if "Answer with the JSON alone" in sent:
            return self._queue.popleft() if self._queue else Answer(json.dumps(self.plan))
        is_the_conversation = "mdmem_recall" in sent or "mdmem__recall" in sent or "Bash" in sent or "input" in body
        return self._queue.popleft() if is_the_conversation and self._queue else Answer("Fine.")

    @property
    def all_sent(self):
        return json.dumps(self.requests)
