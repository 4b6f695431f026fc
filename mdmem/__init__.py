"""A long-term memory for any LLM, made of Markdown files in git."""

from mdmem.errors import MdmemError, ModelError, NotFound, Refused, StoreError, UsageError

TYPE_CHECKING = False  # importing `typing` would be a tenth of the action hook's time
if TYPE_CHECKING:
    from mdmem.memory import Memory

__all__ = ["MdmemError", "Memory", "ModelError", "NotFound", "Refused", "StoreError", "UsageError"]


def __getattr__(name: str) -> object:
    if name != "Memory":
        raise AttributeError(f"module 'mdmem' has no attribute '{name}'")
    from mdmem.memory import Memory

    return Memory


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
