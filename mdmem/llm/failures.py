"""What went wrong with a request, and one line that names the fix."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum

from mdmem.errors import ModelError, Unanswered, WindowExceeded
from mdmem.llm.route import Route


class Kind(Enum):
    """The kinds of failure. Each value completes a sentence that starts with the model's name."""

    KEY = "did not accept the key"
    CAPPED = "has reached the spending limit that is set for this key"
    CREDIT = "has no credit left for this key"
    RATE = "is rate limited"
    UNKNOWN = "was not found"
    OVERFLOW = "cannot take a request this long"
    PLAN = "cannot take a request this long on this key's plan"
    REFUSED = "refused the request"
    FORBIDDEN = "did not allow the request"
    SERVER = "had a server error"
    UNREACHABLE = "could not be reached"
    TIMEOUT = "timed out"
    BROKEN = "broke off before the end of its reply"
    GARBLED = "made a tool call that its provider could not read"
    EMPTY = "gave an empty reply"
    SPENT = "used all its output tokens and gave an empty reply"
    FILTERED = "withheld its reply (content filter)"
    OTHER = "failed"


TRANSIENT = (Kind.RATE, Kind.SERVER, Kind.UNREACHABLE, Kind.BROKEN, Kind.GARBLED)
OF_THE_REQUEST = (Kind.REFUSED, Kind.FORBIDDEN, Kind.EMPTY, Kind.SPENT, Kind.FILTERED)
ANOTHER = "choose another model with --model"
FIXES = {
    Kind.CREDIT: f"add credit, or {ANOTHER}",
    Kind.CAPPED: f"raise the limit, or {ANOTHER}",
    Kind.RATE: f"wait and try again, or {ANOTHER}",
    Kind.OVERFLOW: "send less, or set `window` in config.yaml to the model's real context size",
    Kind.PLAN: f"set a smaller `window` in config.yaml, raise the plan's limit, or {ANOTHER}",
    Kind.REFUSED: f"check --model and --api-base, or {ANOTHER}",
    Kind.OTHER: "check --model and --api-base",
    Kind.FILTERED: f"{ANOTHER}, or in a chat reword the message",
}
# Where the provider's words may say more than ours. A status can have many causes, and each provider has its own.
QUOTED = (Kind.CAPPED, Kind.RATE, Kind.PLAN, Kind.REFUSED, Kind.FORBIDDEN, Kind.SERVER, Kind.OTHER)

OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens"
    r"|exceeds the maximum number of tokens|maximum prompt length",
    re.IGNORECASE,
)
BAD_KEY = re.compile(r"api[ _-]?key (is )?not valid|(invalid|incorrect|missing) .{0,20}api[ _-]?key", re.IGNORECASE)
NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|no credits remaining", re.IGNORECASE)
GARBLED = re.compile(r"tool_use_failed|MALFORMED_FUNCTION_CALL")  # Groq's code and Gemini's, for one bad generation
OF_MONEY = re.compile(r"\b(credits?|balance|spending)\b", re.IGNORECASE)
FILTER = re.compile(r"moderation|flagged|content[ _]?(filter|policy|management)", re.IGNORECASE)
NO_MODEL = re.compile(r"model_not_found|model\b.{0,80}(not found|does not exist)|invalid model", re.IGNORECASE)
WRAPPING = re.compile(r"^(?:[\w.]*(?:Error|Exception)\w*\s*[:-]\s*)+")


class Failure(Exception):
    """One failed attempt. It never leaves this package."""

    def __init__(self, kind: Kind, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(kind.value)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after

    @property
    def excess(self) -> int:
        """By how many tokens the request was over a plan's limit. Groq counts `max_tokens` in, before it runs."""
        counts = re.search(r"Limit:? (\d+), Requested:? (\d+)", self.detail) if self.kind is Kind.PLAN else None
        return int(counts[2]) - int(counts[1]) if counts else 0


def diagnose(error: BaseException) -> Failure:
    causes = list(_causes(error))
    cause = getattr(error, "original_exception", None) or error
    return Failure(_kind(cause, causes), str(cause), _retry_after(causes))


def explain(failure: Failure, route: Route) -> ModelError:
    place = f" at {route.endpoint}" if route.endpoint else ""
    what = f"{route.name}{place} {failure.kind.value}"
    words = f" ({one_line(failure.detail)})" if failure.kind in QUOTED and failure.detail else ""
    fix = _fix(failure.kind, route)
    # A script may look for "is rate limited: wait", so nothing comes between those words.
    message = f"{what}: {fix}{words}" if failure.kind is Kind.RATE else f"{what}{words}: {fix}"
    error = (
        WindowExceeded
        if failure.kind in (Kind.OVERFLOW, Kind.PLAN)
        else Unanswered
        if failure.kind in OF_THE_REQUEST
        else ModelError
    )
    if failure.kind in (Kind.KEY, Kind.FORBIDDEN) and not os.environ.get(route.key_variable):
        return ModelError(_without_keys(f"{route.name}{place} needs a key: set {route.key_variable}"))
    return error(_without_keys(message))


def one_line(detail: str, limit: int = 200) -> str:
    """Returns another program's message as one short printable line, without keys."""
    words = found[1] if (found := re.search(r'"message": ?"((?:[^"\\]|\\.)+)"', detail)) else detail
    printable = "".join(char if char.isprintable() else " " for char in _without_keys(words))
    line = WRAPPING.sub("", " ".join(printable.split()))
    return line if len(line) <= limit else line[:limit] + "..."


def _fix(kind: Kind, route: Route) -> str:
    ollama = route.provider == "ollama_chat"
    if kind is Kind.KEY:
        return f"check {route.key_variable}"
    if kind is Kind.FORBIDDEN:
        return f"check what {route.key_variable} may use, or {ANOTHER}"
    if kind is Kind.UNKNOWN:
        if ollama:
            return f"run `ollama pull {route.name.partition('/')[2]}`, or check --model"
        return "check --model" + (" and --api-base" if route.endpoint else "")
    if kind is Kind.UNREACHABLE:
        if ollama:
            return "run `ollama serve`, or check OLLAMA_HOST and --api-base"
        return "start the server, or check --api-base" if route.endpoint else "check the network"
    return FIXES.get(kind, f"try again, or {ANOTHER}")


def _kind(error: BaseException, causes: list[BaseException]) -> Kind:
    # litellm gives transport errors a status of 500, so the causes are asked first.
    names = {type(cause).__name__ for cause in causes}
    if names & {"ConnectError", "ConnectTimeout", "ProxyError", "UnsupportedProtocol", "InvalidURL"}:
        return Kind.UNREACHABLE
    if names & {"ReadTimeout", "WriteTimeout", "Timeout"}:
        return Kind.TIMEOUT
    if names & {"RemoteProtocolError", "ReadError", "WriteError"} or "before a finish_reason" in str(error):
        return Kind.BROKEN
    if any(isinstance(cause, ValueError) and "for int()" in str(cause) for cause in causes):
        return Kind.BROKEN  # litellm trips over an error in mid-stream whose code is a word
    if GARBLED.search(_bodies(causes)):
        return Kind.GARBLED
    if NO_CREDIT.search(_bodies(causes)):  # OpenAI says so in the error's code, which litellm's message leaves out
        return Kind.CREDIT
    return _kind_of_answer(getattr(error, "status_code", None), str(error))


def _kind_of_answer(status: object, text: str) -> Kind:
    if status == 402 or NO_CREDIT.search(text) or (status in (403, 429) and OF_MONEY.search(text)):
        return Kind.CREDIT
    if status == 400 and "API usage limits" in text:  # Anthropic's
        return Kind.CAPPED
    if status in (413, 429) and "Request too large for" in text:
        return Kind.PLAN
    if status == 429:
        return Kind.RATE
    if status == 401 or BAD_KEY.search(text):
        return Kind.KEY
    if status == 413 or "ContextWindowExceeded" in text or OVERFLOW.search(text):
        return Kind.OVERFLOW
    if status == 404 or NO_MODEL.search(text):
        return Kind.UNKNOWN
    if status in (400, 403, 500) and FILTER.search(text):
        return Kind.FILTERED
    if status == 403:
        return Kind.FORBIDDEN
    if not isinstance(status, int) or status < 400:
        return Kind.OTHER
    return Kind.SERVER if status >= 500 else Kind.REFUSED


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(causes: list[BaseException]) -> float | None:
    for cause in causes:
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        if re.fullmatch(r"\d+(\.\d+)?", seconds := headers.get("retry-after", "")):
            return float(seconds)
    delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", _bodies(causes))  # Gemini's is in the body
    return float(delay[1]) if delay else None


def _bodies(causes: list[BaseException]) -> str:
    said = [f"{cause} {getattr(cause, 'body', '')}" for cause in causes]
    for cause in causes:
        with suppress(Exception):  # there may be no response, or one that was streamed and not read
            said.append(cause.response.text)  # type: ignore[attr-defined]
    return " ".join(said)


def _without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if len(value.strip()) >= 8 and name.endswith(("_KEY", "_TOKEN", "_SECRET")):
            text = text.replace(value.strip(), "[key]")
    text = re.sub(r"(?<=://)[^/\s@]+@", "", text)
    return re.sub(r"\bsk-[\w*-]{8,}|(?<=Bearer )\S+|(?:(?<=key=)|(?<=token=))[^&\s]+", "[key]", text)
