"""The models that a person is offered when none is set."""

from dataclasses import dataclass

from mdmem.llm import ollama
from mdmem.llm.embedded import server
from mdmem.llm.embedded.weights import DEFAULT_SIZE
from mdmem.llm.providers import PROVIDERS, facts


@dataclass(frozen=True)
class Offer:
    name: str
    why: str


def offers() -> list[Offer]:
    """Returns a model for each provider whose key is set, then those of a running Ollama, then `local`."""
    found = []
    for provider in PROVIDERS.values():
        if (key := provider.key_in_use()) and (name := next(filter(facts, provider.models), None)):
            found.append(Offer(name, f"{key} is set"))
    found += [Offer(f"ollama/{name}", "in your running Ollama") for name in ollama.chat_models()]
    if server.is_installed():
        found.append(Offer("local", f"runs on this machine with no key, after a download of about {DEFAULT_SIZE}"))
    return found
