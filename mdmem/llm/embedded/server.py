"""llama.cpp's server, on loopback, for as long as the model is in use."""

import atexit
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mdmem.errors import ModelError
from mdmem.llm import loading
from mdmem.llm.route import Route


class Server:
    def __init__(self, path: Path, window: int) -> None:
        self._key = os.urandom(24).hex()  # other users of this machine can reach loopback too
        self._client: Any = None
        self._server = _start(path, window, self._key)
        atexit.register(self.stop)

    def route(self, name: str) -> Route:
        address = f"{self._server.listening_address}/v1"
        if self._client is None:
            self._client = _direct_client(address, self._key)
        arguments = {"model": "openai/local", "api_base": address, "api_key": self._key, "client": self._client}
        return Route(name, "openai", None, arguments, own_hardware=True)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if self._client is not None:
            self._client.close()  # the server waits for open connections
        self._client = self._server = None  # xllamacpp stops a server when its last reference goes


def is_installed() -> bool:
    return find_spec("xllamacpp") is not None


def check() -> None:
    if not is_installed():
        raise ModelError("This install has no llama.cpp (the package xllamacpp): choose another model with --model")


def _start(path: Path, window: int, key: str) -> Any:
    try:
        import xllamacpp
    except ImportError as error:
        raise ModelError(f"llama.cpp cannot run here ({error}): choose another model with --model") from None
    try:
        return xllamacpp.Server(_configure(xllamacpp.CommonParams(), path, window, key))
    except RuntimeError:
        raise ModelError(
            f"llama.cpp could not load {path}: if it is damaged, delete it and fetch it again; "
            "if memory is short, lower `window` in config.yaml"
        ) from None


def _configure(params: Any, path: Path, window: int, key: str) -> Any:
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = -1
    params.warmup = False
    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.n_ctx = window
    # One slot, so each request meets the last one's prompt; earlier prompts wait in a bounded cache.
    params.n_parallel = 1
    params.cache_prompt = True
    params.cache_ram_mib = 1024
    # llama.cpp notices a closed connection only between batches.
    params.n_batch = params.n_ubatch = 64
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    return params


def _threads() -> int:
    """Returns how many threads to use. They wait for each other at every layer, so a shared or slow core slows all."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return usable if usable <= 4 else min(max(4, usable // 2), 16)


def _direct_client(address: str, key: str) -> Any:
    """Returns a client that ignores the environment's proxy, which must not see what is meant to stay local."""
    loading.litellm()
    import openai

    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=address, api_key=key, max_retries=0, http_client=http)
