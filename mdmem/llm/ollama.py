"""Where Ollama listens, and which models it has."""

import json
import os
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
    from http.client import HTTPException
    from urllib.request import ProxyHandler, build_opener

    try:
        if urlsplit(address()).scheme not in ("http", "https"):
            return []
        with build_opener(ProxyHandler({})).open(f"{address()}/api/tags", timeout=PATIENCE) as response:
            models = json.load(response)["models"]
        return [model["name"] for model in models if not _embeds(json.dumps(model))]
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        return []


def _embeds(description: str) -> bool:
    return "embed" in description.replace("embedding_length", "") or 'bert"' in description
