"""Downloads from the Hugging Face hub, into the cache that other tools share."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mdmem.errors import ModelError, Progress
from mdmem.llm.failures import one_line
from mdmem.llm.loading import silence

Files = dict[str, int]  # the size of each, by path in the repository

QUANTISATIONS = ("q4_k_m", "q5_k_m", "q8_0")  # most wanted first


class NotServed(ModelError):
    """Raised when the hub answers that a repository is missing or not open to this person."""


def files(repo: str) -> Files:
    with _hub(repo) as hub:
        hub.model_info(repo, timeout=20)  # fails at once when offline; the listing retries in silence
        entries = hub.HfApi().list_repo_tree(repo, recursive=True)
        return {entry.path: entry.size for entry in entries if hasattr(entry, "size")}


def best_gguf(offered: Files) -> Files:
    """Returns the files of the best GGUF model on offer, in order; empty if there is none."""
    models: dict[str, Files] = {}
    for name, length in sorted(offered.items()):
        if name.lower().endswith(".gguf") and not re.search("mmproj|imatrix", name.lower()):
            models.setdefault(re.sub(r"-\d+-of-\d+", "", name.lower()), {})[name] = length
    for quantisation in QUANTISATIONS:
        for name, parts in models.items():
            if quantisation in name:
                return parts
    return min(models.values(), key=lambda parts: sum(parts.values()), default={})


def size(wanted: Files) -> str:
    total = sum(wanted.values())
    return f"{total / 1e9:.1f} GB" if total >= 1e9 else f"{total / 1e6:.0f} MB"


def download(repo: str, wanted: Files, progress: Progress) -> list[Path]:
    def report(start: int, length: int, count: int) -> None:
        progress(f"Downloading {repo}", start + min(count, length), sum(wanted.values()))

    paths, done = [], 0
    with _hub(repo) as hub:
        for name, length in wanted.items():
            bar = _bar(partial(report, done, length))
            paths.append(Path(hub.hf_hub_download(repo, name, tqdm_class=bar)))
            report(done, length, length)
            done += length
    return paths


def _bar(report: Callable[[int], None]) -> type:
    """A progress bar that draws nothing. The hub may make two for a file: received and written."""
    from huggingface_hub.utils.tqdm import tqdm

    furthest = 0

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            furthest = max(furthest, int(self.n))
            report(furthest)

    return Bar


@contextmanager
def _hub(repo: str) -> Iterator[Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub.utils  # sets its log level, so it must come before ours

    silence("huggingface_hub")
    warnings.filterwarnings("ignore", module="huggingface_hub")
    try:
        yield huggingface_hub
    except Exception as error:  # which HTTP library raises depends on the hub client's version
        raise _explain(repo, error) from None


def _explain(repo: str, error: BaseException) -> ModelError:
    causes = (error, error.__cause__)
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    if statuses & {401, 403, 404, 410, 451}:
        return NotServed(f"the model hub does not serve {repo}: check the name, or set HF_TOKEN if it is gated")
    return ModelError(
        f"could not download {repo} ({one_line(str(error), 120)}): check the network and the free disk space"
    )
