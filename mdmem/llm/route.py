"""From a model's name to where its requests go."""

import os
from dataclasses import dataclass, field
from typing import Any

from mdmem.errors import ModelError
from mdmem.llm import loading, ollama
from mdmem.llm.providers import PROVIDERS, facts


@dataclass(frozen=True)
class Route:
    name: str  # as the person gave it
    provider: str
    endpoint: str | None  # None: the provider's own
    arguments: dict[str, Any] = field(repr=False)  # for litellm, a key among them
    own_hardware: bool = False  # slow, free, and worth stopping at once

    @property
    def key_variable(self) -> str:
        if known := PROVIDERS.get(self.provider):
            return known.key_in_use() or known.keys[0]
        if self.provider == "ollama_chat":
            return "OLLAMA_API_KEY"
        missing = loading.litellm().validate_environment(self.arguments["model"])["missing_keys"]
        return ", ".join(missing) or f"{self.provider.upper()}_API_KEY"


def to_ollama(name: str, api_base: str | None, window: int) -> Route:
    # litellm's `ollama/` flattens the conversation into one prompt, and Ollama's default context is tiny.
    endpoint = api_base or ollama.address()
    arguments = {"model": f"ollama_chat/{name.partition('/')[2]}", "api_base": endpoint, "num_ctx": window}
    # Else it drops the start of a prompt that is too long, and says nothing. Its window may be less than we ask for.
    body = {"extra_body": {"truncate": False}}
    return Route(name, "ollama_chat", endpoint, arguments | body, own_hardware=True)


def to_provider(name: str, api_base: str | None) -> Route:
    model, provider = _resolve(name, api_base)
    endpoint = api_base or _endpoint_in_environment(provider)
    arguments: dict[str, Any] = {"model": model, "api_base": endpoint}
    if (known := PROVIDERS.get(provider)) and not known.key_in_use():
        if not endpoint:
            raise ModelError(f"{name} needs a key: set {known.keys[0]}, or choose another with --model")
        arguments["api_key"] = "none"  # the client insists on one, though the endpoint may not
    if provider == "azure" or (provider == "openai" and (not endpoint or facts(name) or "responses/" in name)):
        arguments["store"] = False  # else its Responses API keeps each request for 30 days, recalled memory included
    return Route(name, provider, endpoint, arguments)


def _resolve(name: str, api_base: str | None) -> tuple[str, str]:
    litellm = loading.litellm()
    try:
        return name, litellm.get_llm_provider(name)[1]
    except litellm.BadRequestError:
        if api_base:
            return f"openai/{name}", "openai"
        raise ModelError(
            f'no provider is known for the model "{name}": give --model as provider/model, '
            'such as "ollama/qwen3", or name an endpoint with --api-base'
        ) from None


def _endpoint_in_environment(provider: str) -> str | None:
    prefix = provider.upper()
    return os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE")
