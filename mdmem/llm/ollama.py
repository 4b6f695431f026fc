"""Where Ollama listens, and which models it has."""

import json
import os
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

PORT = 11434
PATIENCE = 0.5  # seconds: somebody is waiting for a menu


def serves(name: str) -> bool:
    return name.startswith(("ollama/", "ollama_chat/"))


def address() -> str:
    """Returns Ollama's URL. OLLAMA_HOST may lack a scheme, a host or a port, and may be an address to listen on."""
    given = os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST", "")
    if "://" not in given:
        host, slash, path = given.partition("/")
        if not host.rpartition(":")[2].isdigit():
            host += f":{PORT}"
        given = f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{slash}{path}"
    return given.replace("://0.0.0.0", "://127.0.0.1").rstrip("/")


def chat_models() -> list[str]:
    """Returns the names of Ollama's chat models, or none if no Ollama answers."""
    try:
        models = _ask(f"{address()}/api/tags", None, PATIENCE)["models"]
        return [model["name"] for model in models if not _embeds(json.dumps(model))]
    except (KeyError, TypeError):
        return []


def thinks(name: str, endpoint: str | None) -> bool:
    """True if the model thinks before it answers, which Ollama has it do unasked."""
    shown = _ask(f"{endpoint or address()}/api/show", json.dumps({"model": name.partition("/")[2]}).encode(), 3)
    return isinstance(shown, dict) and "thinking" in (shown.get("capabilities") or ())


def _ask(url: str, body: bytes | None, seconds: float) -> Any:
    from http.client import HTTPException
    from urllib.request import ProxyHandler, build_opener

    with suppress(OSError, HTTPException, ValueError):
        if urlsplit(url).scheme in ("http", "https"):
            with build_opener(ProxyHandler({})).open(url, body, seconds) as response:
                return json.load(response)
    return None


def _embeds(description: str) -> bool:
    return "embed" in description.replace("embedding_length", "") or 'bert"' in description
