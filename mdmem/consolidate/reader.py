"""The model that reads conversations: asking it for JSON, for a word or for a probability, and counting the cost."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mdmem.consolidate import pieces
from mdmem.errors import Refused, Unanswered
from mdmem.llm import Message, Model, Reply
from mdmem.store.allowance import Allowance
from mdmem.text import one_line, tokens

T = TypeVar("T")
ATTEMPTS = 3
STRING: dict[str, Any] = {"type": "string"}
STRINGS = {"type": "array", "items": STRING}
Examples = Sequence[tuple[str, str]]  # questions with their answers


def object_of(properties: dict[str, Any], required: Sequence[str] | None = None) -> dict[str, Any]:
    """Returns the schema of a JSON object. Decoders write its fields in this order, so examples must keep to it."""
    return {"type": "object", "properties": properties, "required": list(properties if required is None else required)}


def list_of(items: dict[str, Any], **limits: int) -> dict[str, Any]:
    return {"type": "array", "items": items, **limits}


def one_of(choices: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def by_example(task: str, examples: Examples, question: str) -> list[Message]:
    """Returns a request for a small model, which follows examples better than rules. All but its end is cached."""
    pairs = (({"role": "user", "content": ask}, {"role": "assistant", "content": answer}) for ask, answer in examples)
    shown = [message for pair in pairs for message in pair]
    return [{"role": "system", "content": task}, *shown, {"role": "user", "content": question}]


class Reader:
    def __init__(self, model: Model, allowance: Allowance | None = None) -> None:
        self._allowance = allowance
        self.model = model
        self.tokens = 0
        self.last_answer = ""  # to `odds`, for an error message
        self.cost: float | None = 0.0

    @property
    def piece_tokens(self) -> int:
        return pieces.tokens_for(self.model)

    def reply(self, messages: Sequence[Message], **options: Any) -> Reply:
        estimate = sum(tokens(message["content"]) for message in messages)
        if self._allowance:
            self._allowance.take(estimate)
        reply = self.model.reply(messages, exact=True, **options)
        if self._allowance:
            self._allowance.settle(estimate, reply.tokens_in + reply.tokens_out)
        self.tokens += reply.tokens_in + reply.tokens_out
        self.cost = None if self.cost is None or reply.cost is None else self.cost + reply.cost
        return reply

    def parsed(self, request: list[Message], schema: dict[str, Any], parse: Callable[[str], T], what: str) -> T:
        """Returns the model's answer as `parse` reads it. One that is refused is asked for again, with the reason."""
        messages = request
        for _ in range(ATTEMPTS):
            reply = self.reply(messages, max_tokens=min(8000, self.model.window // 4), schema=schema)
            try:
                if reply.cut:
                    raise Refused("it was cut off at the length limit")
                return parse(reply.text)
            except Refused as error:
                fault = f"{error}; it began: {one_line(reply.text, 60)}"
                again = f"That is not {what}: {error}. Answer with the JSON object alone."
                messages = [
                    *request,
                    {"role": "assistant", "content": reply.text[:2000]},
                    {"role": "user", "content": again},
                ]
        raise Unanswered(f"{self.model.name} did not answer with {what} ({fault}). Try another --model.")

    def odds(self, request: list[Message], choices: Sequence[str]) -> dict[str, float]:
        """Returns how likely each one-word answer is, read from the first token. A hosted model's is 1 or 0."""
        reply = self.reply(request, max_tokens=1 if self.model.embedded else 16, choices=choices)
        heard = reply.first_word or dict.fromkeys(re.findall(r"[a-z]+", reply.text.lower())[:1], 1.0)
        self.last_answer = reply.text
        return {
            choice: sum(odd for start, odd in heard.items() if len(start) > 1 and choice.startswith(start))
            for choice in choices
        }

    def chance(self, request: list[Message]) -> float:
        """Returns how likely the answer is yes and not no; 0.5 if it is neither."""
        yes, no = self.odds(request, ("yes", "no")).values()
        return yes / (yes + no) if yes + no else 0.5
