"""The one retry loop: it waits out passing failures and drops options that a model refuses."""

import re
import time
from typing import Any

from mdmem.errors import Notify
from mdmem.llm import exchange, request
from mdmem.llm.failures import TRANSIENT, Failure, Kind, explain
from mdmem.llm.listening import Listener
from mdmem.llm.messages import Reply
from mdmem.llm.route import Route

# All in seconds.
BACKOFF = (1.0, 3.0)  # one for each retry
LONGEST_WAIT = 60.0  # limits are mostly by the minute
LONG_WAIT = 15.0  # of silence, after which the person is told
DEADLINE = 600.0  # for a reply, retries included
OWN_HARDWARE_DEADLINE = 1800.0
_MARGIN, _LEAST_REPLY = 64, 256  # tokens, when a request is cut down to a plan's limit

# The words by which a refusal names an option, and what the person loses without it.
OPTIONS = {
    "temperature": ("temperature", None),
    "stream_options": ("stream_options|include_usage", None),
    "tools": ("tool|function.?call", "refused a request with tools; going on without them"),
    "response_format": ("response_format|schema|grammar", "takes no JSON schema, so it was asked without one"),
}


class Attempts:
    """The tries at one reply. `refused` gains each option that the model turns out not to take."""

    def __init__(self, route: Route, refused: set[str], notify: Notify, listener: Listener) -> None:
        self._route = route
        self._refused = refused
        self._notify = notify
        self._listener = listener
        self._patience = LONG_WAIT * (3 if route.own_hardware else 1)
        self._waits = list(BACKOFF)
        self._timeout = OWN_HARDWARE_DEADLINE if route.own_hardware else DEADLINE
        self._deadline = time.monotonic() + self._timeout

    def run(self, arguments: dict[str, Any]) -> Reply:
        if self._streams(arguments):
            arguments = {**arguments, "stream_options": {"include_usage": True}}
        dropped: list[str] = []
        while True:
            sent = {name: value for name, value in arguments.items() if name not in {*self._refused, *dropped}}
            try:
                reply = self._once(sent)
            except Failure as failure:
                if not self._listener.shown and (option := _option_to_drop(failure, sent)):
                    dropped.append(option)
                elif (room := arguments["max_tokens"] - failure.excess - _MARGIN) >= _LEAST_REPLY and failure.excess:
                    arguments = {**arguments, "max_tokens": room}
                elif self._listener.shown or not self._wait(failure):
                    raise explain(failure, self._route) from None
            else:
                self._record_refused(dropped)
                return reply

    def _streams(self, arguments: dict[str, Any]) -> bool:
        # Closing a stream is what stops a model from keeping the person's processor busy.
        return self._listener.is_wanted or (self._route.own_hardware and "logprobs" not in arguments)

    def _once(self, arguments: dict[str, Any]) -> Reply:
        route = self._route
        claude = "claude" in route.name.lower() and route.provider != "openai" and not route.own_hardware
        messages = request.conversation(arguments["messages"], tools="tools" in arguments, cached=claude)
        # The timeout is not the time that is left, because litellm keeps a client for each timeout that it is given.
        sent = {**route.arguments, **arguments, "messages": messages, "timeout": self._timeout, "max_retries": 0}
        if self._streams(arguments):
            self._listener.restart()
            response = exchange.streamed(sent, self._deadline, self._listener.hear, self._silent)
        else:
            response = exchange.whole(sent, self._deadline)
        cost = 0.0 if route.own_hardware else exchange.price(response, sent["model"])
        reply = exchange.to_reply(response, cost, after_a_tool=messages[-1]["role"] == "tool")
        if reply.tokens_in == sent.get("num_ctx"):  # an older Ollama, which cuts whatever it is told
            raise Failure(Kind.OVERFLOW)
        self._listener.finish(response.choices[0].message.content or "", reply.text)
        return reply

    def _silent(self, seconds: float) -> None:
        self._listener.wait()
        if seconds >= self._patience:
            self._notify(
                f"{self._route.name} has sent nothing for {self._patience:g} s. Still waiting; you can stop it."
            )
            self._patience *= 6

    def _wait(self, failure: Failure) -> bool:
        """Sleeps before a retry and returns True, or returns False if the failure is not worth one."""
        if failure.kind not in TRANSIENT or not self._waits:
            return False
        backoff = self._waits.pop(0)
        seconds = backoff if failure.retry_after is None else failure.retry_after
        if seconds > LONGEST_WAIT or time.monotonic() + seconds >= self._deadline:
            return False
        self._notify(f"{self._route.name} {failure.kind.value}; trying again in {seconds:g} s")
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._listener.wait()
            time.sleep(min(left, exchange.MOMENT))
        return True

    def _record_refused(self, dropped: list[str]) -> None:
        """Records dropped options as refused. Only a request that then succeeds shows that they were at fault."""
        self._refused.update(dropped)
        for option in dropped:
            if loss := OPTIONS[option][1]:
                self._notify(f"{self._route.name} {loss}")


def _option_to_drop(failure: Failure, sent: dict[str, Any]) -> str | None:
    """Returns the option to retry without, if any. Servers refuse one with a 400, a 404 or a 500."""
    if failure.kind not in (Kind.REFUSED, Kind.UNKNOWN, Kind.SERVER):
        return None
    for option, (words, _) in OPTIONS.items():
        if option in sent and re.search(words, failure.detail, re.IGNORECASE):
            return option
    return "response_format" if failure.kind is Kind.REFUSED and "response_format" in sent else None
