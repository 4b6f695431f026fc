"""A language model, wherever it runs."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mdmem.errors import Notify, Progress
from mdmem.llm import headless, loading, ollama, request, route, warm
from mdmem.llm.attempts import Attempts
from mdmem.llm.embedded import server
from mdmem.llm.embedded.server import Server
from mdmem.llm.embedded.weights import Weights
from mdmem.llm.listening import Listener
from mdmem.llm.messages import Message, Reply, Tool
from mdmem.llm.providers import facts

# All in tokens.
UNKNOWN_WINDOW = 32_768
OWN_HARDWARE_WINDOW = 8_192  # a window is paid for in memory
THINKING_ROOM = 4_096

_TINY_BYTES = 2_000_000_000  # SmolLM2-1.7B is under it, and SmolLM3-3B and Qwen3-4B are over


class Model:
    """A language model. It is cheap to make: nothing is imported, started or contacted until it is needed."""

    def __init__(
        self,
        name: str,
        *,
        api_base: str | None = None,
        cache: Path,
        window: int | None = None,
        notify: Notify,
        progress: Progress,
        stay_warm: bool = False,
    ) -> None:
        """With `stay_warm`, requests go through a process that keeps litellm loaded for the next command."""
        self._cache = cache
        self.name = name
        self.embedded = name == "local" or name.startswith("local/")
        self.is_an_agent = name.startswith(headless.PREFIX)
        self._api_base = api_base
        self._window = window
        self._notify = notify
        self._progress = progress
        self._weights = Weights(name, cache)
        self._habit = cache / "thinks-first" / re.sub(r"[^\w.-]+", "--", name)[-100:]
        self._server: Server | None = None
        self._refused: set[str] = set()
        self._stays_warm = stay_warm and not (self.embedded or self.is_an_agent) and warm.IS_POSSIBLE

    @property
    def window(self) -> int:
        """How many tokens a request may contain."""
        if self._window:
            return self._window
        if self.is_an_agent:
            return headless.WINDOW
        if self.embedded or ollama.serves(self.name):
            return OWN_HARDWARE_WINDOW
        return int(self._facts.get("max_input_tokens") or UNKNOWN_WINDOW)

    @property
    def has_tools(self) -> bool:
        """True if the model can call tools. An unknown model is assumed to until it refuses them."""
        if self.embedded or self.is_an_agent or "tools" in self._refused:
            return False
        return bool(self._facts.get("supports_function_calling", True))

    @property
    def is_tiny(self) -> bool:
        """True for an embedded model that can sort sentences roughly, but whose yes and no are a toss of a coin."""
        return self.embedded and (self._weights.size() or _TINY_BYTES) < _TINY_BYTES

    def warm(self) -> None:
        """Start importing litellm in the background."""
        if not (self.is_an_agent or (self._stays_warm and warm.start())):
            loading.warm()

    def fetch(self) -> None:
        """Download an embedded model if it is missing. Nothing else ever downloads."""
        if self.embedded:
            server.check()
            self._weights.fetch(self._notify, self._progress)

    def check(self) -> None:
        """Raise ModelError if a request could not even be made. Nothing is sent or started."""
        if self.embedded:
            server.check()
            self._weights.path()
        elif self.is_an_agent:
            headless.program(self.name)
        else:
            self._route()

    def reply(
        self,
        messages: Sequence[Message],
        *,
        max_tokens: int,
        tools: Sequence[Tool] = (),
        schema: dict[str, Any] | None = None,
        choices: Sequence[str] | None = None,
        exact: bool = False,
        on_text: Callable[[str], None] | None = None,
        on_wait: Callable[[], None] | None = None,
    ) -> Reply:
        """Ask once, or raise ModelError. Only an embedded model is bound by `schema` and `choices`."""
        if self.is_an_agent:
            whole = headless.reply(self.name, messages)
            if on_text:
                on_text(whole.text)
            return whole
        arguments: dict[str, Any] = {"messages": messages, "max_tokens": self._with_thinking(max_tokens)}
        if tools and self.has_tools:
            arguments["tools"] = request.tool_list(tools)
        if choices and self.embedded:
            arguments["extra_body"] = {"grammar": request.grammar(choices)}
            arguments |= {"logprobs": True, "top_logprobs": 12} if max_tokens == 1 else {}
        elif schema:
            arguments["response_format"] = request.json_format(schema)
        if exact and not ("gemini" in self.name and self._facts.get("supports_reasoning")):  # it would loop
            arguments["temperature"] = 0
        if self._stays_warm:
            job = warm.Job(self.name, self._api_base, str(self._cache), self._window, arguments, bool(on_text))
            if reply := warm.ask(job, self._refused, on_text, on_wait, self._notify):
                return reply
        return self.exchange(arguments, self._refused, on_text, on_wait)

    def exchange(
        self,
        arguments: dict[str, Any],
        refused: set[str],
        on_text: Callable[[str], None] | None,
        on_wait: Callable[[], None] | None = None,
    ) -> Reply:
        """Makes a request in this process."""
        listener = Listener(on_text, self._habit, self._notify, on_wait)
        return Attempts(self._route(), refused, self._notify, listener).run(arguments)

    def close(self) -> None:
        """Free an embedded model's memory. A later reply loads it again."""
        if self._server:
            self._server.stop()
            self._server = None

    @property
    def _facts(self) -> dict[str, Any]:
        return {} if self.embedded or ollama.serves(self.name) else facts(self.name)

    @cached_property
    def _ollama_thinks(self) -> bool:
        return ollama.thinks(self.name, self._api_base)

    def _with_thinking(self, max_tokens: int) -> int:
        """Returns the output limit with room for thinking, which could otherwise use it all before the first word."""
        may_think = self._ollama_thinks if ollama.serves(self.name) else self._facts.get("supports_reasoning")
        wanted = max_tokens + (THINKING_ROOM if may_think else 0)
        return min(wanted, int(self._facts.get("max_output_tokens") or wanted))

    def _route(self) -> route.Route:
        if self.embedded:
            if self._server is None:
                server.check()
                path = self._weights.path()
                self.warm()
                self._server = Server(path, self.window)
            return self._server.route(self.name)
        if ollama.serves(self.name):
            return route.to_ollama(self.name, self._api_base, self.window + THINKING_ROOM * self._ollama_thinks)
        return route.to_provider(self.name, self._api_base)
