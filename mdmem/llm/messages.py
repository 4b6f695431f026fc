"""What is sent to a model and what comes back."""

from dataclasses import dataclass, field
from typing import Any

Message = dict[str, Any]  # the OpenAI chat shape, tool messages included


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, so it may be broken


@dataclass(frozen=True)
class Reply:
    text: str
    tool_calls: tuple[ToolCall, ...]
    tokens_in: int
    tokens_out: int
    cost: float | None  # dollars; None when the price is unknown
    cut: bool  # stopped at max_tokens
    # Models that think refuse a tool's result unless the thinking behind the call comes back with it.
    thinking: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    # From an embedded model that was asked for one token: the probability of each likely one, in lower case.
    first_word: dict[str, float] = field(default_factory=dict, repr=False, compare=False)

    def as_message(self) -> Message:
        """This reply as the next message of its conversation."""
        if not self.tool_calls:
            return {"role": "assistant", "content": self.text}
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.text or None, "tool_calls": calls, **self.thinking}
