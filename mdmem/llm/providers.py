"""What is known of hosted providers and their models, without the seconds that importing litellm takes."""

import json
import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Provider:
    keys: tuple[str, ...]  # the usual variable first
    models: tuple[str, ...]  # to offer: the first that the installed litellm knows

    def key_in_use(self) -> str | None:
        return next((name for name in self.keys if os.environ.get(name)), None)


PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), ("anthropic/claude-sonnet-5-5", "anthropic/claude-sonnet-4-6")
    ),
    "openai": Provider(("OPENAI_API_KEY",), ("openai/gpt-6-sol", "openai/gpt-5.5")),
    "gemini": Provider(("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("gemini/gemini-flash-latest",)),
    "mistral": Provider(("MISTRAL_API_KEY",), ("mistral/mistral-large-latest",)),
    "deepseek": Provider(("DEEPSEEK_API_KEY",), ("deepseek/deepseek-flash",)),
    "xai": Provider(("XAI_API_KEY",), ("xai/grok-4.7",)),
    "groq": Provider(("GROQ_API_KEY",), ("groq/openai/gpt-oss-120b",)),
    "openrouter": Provider(("OPENROUTER_API_KEY", "OR_API_KEY"), ("openrouter/openai/gpt-6.2-sol",)),
}
_MAKERS = {"google": "gemini", "x-ai": "xai", "mistralai": "mistral", "moonshotai": "moonshot"}  # OpenRouter's names


def facts(name: str) -> dict[str, Any]:
    """The model's row in litellm's bundled table; empty for an unknown model."""
    table = _table()
    if name in table:
        return table[name]
    provider, _, model = name.partition("/")
    row = table.get(model, {})
    # A router sells other providers' models under their own names, at its own prices.
    if provider == "openrouter":
        maker, _, model = model.partition(":")[0].partition("/")
        maker = _MAKERS.get(maker, maker)
        return facts(f"{maker}/{model}") or facts(f"{maker}/{model.replace('.', '-')}")
    return row if row.get("litellm_provider") == provider else {}


@cache
def _table() -> dict[str, dict[str, Any]]:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}
