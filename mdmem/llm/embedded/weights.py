"""Which file a `local` name stands for, and getting it.

For each repository the cache has either the converted model (`.gguf`) or the path of a GGUF file in the
hub's own cache (`.path`). So finding a model needs no network.
"""

import re
from pathlib import Path

from mdmem.errors import ModelError, Notify, Progress

DEFAULT = "Qwen/Qwen3-4B-GGUF"
DEFAULT_SIZE = "2.5 GB"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
_EARLIER_FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"  # a machine that has it goes on working with no download


class Weights:
    def __init__(self, name: str, cache: Path) -> None:
        self._name = name
        self._source = name.partition("/")[2]
        self._cache = cache
        self._fell_back = cache / "local.fallback"

    def path(self) -> Path:
        if found := self._find():
            return found
        raise ModelError(
            f"the model {self._name} is not on this machine: run `mdmem config model {self._name}` "
            "on a terminal to download it"
        )

    def size(self) -> int | None:
        found = self._find()
        return found.stat().st_size if found else None

    def fetch(self, notify: Notify, progress: Progress) -> None:
        if self._find():
            return
        from filelock import FileLock

        lock = FileLock(self._cache / "fetch.lock")
        try:
            self._cache.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except TimeoutError:
                notify("Waiting for another mdmem that is downloading a model")
                lock.acquire()
            if not self._find():
                self._fetch(notify, progress)
        except OSError as error:
            raise ModelError(
                f"could not save the model in {self._cache} ({error.strerror or error}): "
                "make it writable or free some space"
            ) from None
        finally:
            lock.release()

    def _find(self) -> Path | None:
        if self._source.lower().endswith(".gguf"):
            return self._own_file()
        if self._source:
            return self._cached(self._source)
        repos = [DEFAULT, FALLBACK, _EARLIER_FALLBACK] if self._fell_back.exists() else [DEFAULT]
        return next(filter(None, map(self._cached, repos)), None)

    def _own_file(self) -> Path:
        path = Path(self._source).expanduser().absolute()
        if not path.is_file():
            raise ModelError(f"there is no file {path}: check --model (a full path is local//path/model.gguf)")
        return path

    def _cached(self, repo: str) -> Path | None:
        pointer = self._entry(repo, ".path")
        path = Path(pointer.read_text("utf-8")) if pointer.is_file() else self._entry(repo, ".gguf")
        return path if path.is_file() else None

    def _entry(self, repo: str, suffix: str) -> Path:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", repo):
            raise ModelError(
                f"{self._name} is no model: give --model as local, local/OWNER/REPOSITORY or local/FILE.gguf"
            )
        return self._cache / (repo.replace("/", "--") + suffix)

    def _fetch(self, notify: Notify, progress: Progress) -> None:
        from mdmem.llm.embedded.hub import NotServed

        try:
            self._get(self._source or DEFAULT, notify, progress)
        except NotServed:
            if self._source:
                raise
            notify(f"The model hub does not serve {DEFAULT}; using {FALLBACK} instead")
            if not self._cached(FALLBACK):
                self._get(FALLBACK, notify, progress)
            self._fell_back.touch()

    def _get(self, repo: str, notify: Notify, progress: Progress) -> None:
        from mdmem.llm.embedded import convert, hub

        files = hub.files(repo)
        if wanted := hub.best_gguf(files):
            notify(f"Downloading {repo} ({hub.size(wanted)}), once")
            first, *_ = hub.download(repo, wanted, progress)
            self._entry(repo, ".path").write_text(str(first.absolute()), "utf-8")
            return
        settings, tensors = convert.needed(repo, files)
        notify(f"Downloading {repo} ({hub.size(settings | tensors)}) and converting it, once")
        folder = hub.download(repo, settings, lambda *_: None)[0].parent
        convert.check(repo, folder)  # before the gigabytes
        shards = hub.download(repo, tensors, progress)
        convert.convert(repo, folder, shards, self._entry(repo, ".gguf"), progress)
