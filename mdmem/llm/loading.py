"""Imports litellm once, quietly and on a thread of its own.

The import takes seconds. On a thread it overlaps the person's typing, and Ctrl-C cannot leave it half done.
"""

import atexit
import gc
import logging
import os
import sys
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from mdmem.errors import ModelError

# Without these, the import reads any .env nearby and fetches tables from the network.
ENVIRONMENT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}

# What litellm imports only when it is first asked something.
AT_FIRST_REQUEST = (
    "openai.resources",
    "openai.lib.streaming.chat",
    "httpcore",
    "litellm.litellm_core_utils.default_encoding",
)

_STACK_BYTES = 16 << 20  # musl gives a thread 128 KB, which litellm overflows

_starting = threading.Lock()
_module: Future[Any] = Future()


def warm() -> None:
    with _starting:
        if _module.running() or _module.done():
            return
        _module.set_running_or_notify_cancel()
        os.environ.update(ENVIRONMENT)
        silence("LiteLLM", "LiteLLM Router", "LiteLLM Proxy")
        warnings.filterwarnings("ignore", module=r"(litellm|pydantic)(\.|$)")
        threading.stack_size(max(threading.stack_size(), _STACK_BYTES))
        thread = threading.Thread(target=_import, name="import litellm", daemon=True)
        thread.start()
        atexit.register(gc.freeze)  # the last collection would spend a second on litellm's classes
        atexit.register(_abandon, thread)


def litellm() -> Any:
    warm()
    if error := _module.exception():
        raise ModelError(f"litellm could not be loaded ({error!r}): install mdmem again") from error
    return _module.result()


def silence(*loggers: str) -> None:
    for name in loggers:
        logger = logging.getLogger(name)
        logger.setLevel(logging.CRITICAL + 1)
        logger.disabled = True  # litellm resets the level when it is imported


def _import() -> None:
    try:
        import litellm

        litellm.suppress_debug_info = True
        litellm.disable_hf_tokenizer_download = True
        _module.set_result(litellm)
    except BaseException as error:
        _module.set_exception(error)


def _abandon(thread: threading.Thread) -> None:
    """Make the thread's next import fail: native code that outlives the interpreter can abort the process."""

    class Closed:
        def find_spec(self, *_: object) -> None:
            if threading.current_thread() is thread:
                raise SystemExit

    if thread.is_alive():
        sys.meta_path.insert(0, Closed())
        with suppress(KeyboardInterrupt):
            thread.join(timeout=3)
