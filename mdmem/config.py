"""This machine's home folder and its `config.yaml`: the only source of endpoints and outside paths."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mdmem import disk
from mdmem.errors import Refused, UsageError
from mdmem.formats import fields, settings


class Setting(NamedTuple):
    meaning: str
    default: str | int | None = None
    variable: str | None = None
    number: bool = False
    choices: tuple[str, ...] = ()


SETTINGS = {
    "model": Setting("the model to chat with: a litellm name, or local", variable="MDMEM_MODEL"),
    "consolidate_model": Setting("another model for consolidation, or your own agent: cli/claude, cli/codex, …"),
    "auto_consolidate": Setting("learn from an agent's conversation when it ends, in the background", False),
    "daily_tokens": Setting("the most tokens that auto_consolidate may use in a day", 200_000, number=True),
    "api_base": Setting("the model's endpoint, if not the provider's own", variable="MDMEM_API_BASE"),
    "window": Setting("the model's context window in tokens, in place of its default", number=True),
    "budget": Setting("tokens of memory that each turn may add", 1000, number=True),
    "startup_budget": Setting("tokens for the start-up block", 1500, number=True),
    "sync": Setting(
        "auto pulls when a chat starts and pushes after consolidation", "manual", choices=("manual", "auto")
    ),
    "keep_warm": Setting(
        "on Linux, `chat` leaves litellm loaded in a private process for five minutes", True, "MDMEM_KEEP_WARM"
    ),
    "wiki": Setting("a folder of yours for `promote --to wiki`, in place of the store's wiki/"),
    "embedding_model": Setting(
        "for search by meaning: a hub repository or a folder of ONNX, or none", "Xenova/all-MiniLM-L6-v2"
    ),
    "fusion": Setting("how embeddings join keywords: sum or rrf (reciprocal rank)", "sum", choices=("sum", "rrf")),
}
_LISTS = ("stores", "mounts", "remotes")


class KnownStore(NamedTuple):
    """A project store that `init` made or accepted on this machine."""

    id: str
    project: Path
    path: Path


class KnownMount(NamedTuple):
    path: Path
    name: str
    project: str  # the id of the store that sees it; empty for every project
    exclude: tuple[str, ...]


def home() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get("MDMEM_HOME") or "~/.mdmem")))


class Config:
    def __init__(self) -> None:
        self.home = home()
        self.path = self.home / "config.yaml"
        self.cache = self.home / "cache"
        self.state = self.home / "state"
        self.reload()

    def reload(self) -> None:
        try:
            loaded = settings.load(disk.read_bytes(self.path), self.cache / "config")
        except (FileNotFoundError, NotADirectoryError):
            loaded = {}
        except (OSError, Refused) as error:
            raise Refused(f"Cannot use {self.path}: {disk.cause(error)}. Correct that file.") from error
        self._fields: fields.Fields = {key.replace("-", "_"): value for key, value in loaded.items()}

    def unknown_keys(self) -> list[str]:
        return [key for key in self._fields if key not in SETTINGS and key not in _LISTS]

    def get(self, key: str) -> str | int | None:
        """Returns the value in force: the environment's, else the file's, else the default."""
        setting = _setting(key)
        given = os.environ.get(setting.variable or "") or fields.text_of(self._fields.get(key))
        return _checked(key, given, f" in {self.path}") if given else setting.default

    def text(self, key: str) -> str | None:
        value = self.get(key)
        return None if value is None else str(value)

    def number(self, key: str) -> int:
        return int(self.get(key) or 0)

    def set(self, key: str, value: str | None) -> None:
        _setting(key)
        checked = None if value is None else _checked(key, value, "")
        self._update(lambda: {key: ("on" if checked else "off") if isinstance(checked, bool) else checked})

    @property
    def stores(self) -> list[KnownStore]:
        return [
            KnownStore(entry["id"], Path(entry["project"]), Path(entry["path"]))
            for entry in self._entries("stores", "id", "project", "path")
        ]

    def add_store(self, store: KnownStore, replaced: Collection[str] = ()) -> None:
        def changes() -> dict[str, Any]:
            written = zip(self.stores, self._entries("stores"), strict=True)
            others = [entry for old, entry in written if old.id != store.id and old.id not in replaced]
            return {"stores": [*others, {key: str(value) for key, value in store._asdict().items()}]}

        self._update(changes)

    @property
    def mounts(self) -> list[KnownMount]:
        found = []
        for entry in self._entries("mounts", "path"):
            path = Path(os.path.realpath(os.path.expanduser(entry["path"])))
            name, project = (fields.text_of(entry.get(key)) or "" for key in ("name", "project"))
            found.append(KnownMount(path, name or path.name, project, fields.list_of(entry.get("exclude"))))
        return found

    def change_mounts(self, change: Callable[[list[KnownMount]], list[KnownMount]]) -> None:
        def written(mount: KnownMount) -> dict[str, Any]:
            if mount in self.mounts:
                return self._entries("mounts")[self.mounts.index(mount)]
            entry = mount._asdict() | {"path": str(mount.path), "exclude": list(mount.exclude)}
            return {key: value for key, value in entry.items() if value}

        self._update(lambda: {"mounts": list(map(written, change(self.mounts)))})

    @property
    def remotes(self) -> dict[str, str]:
        """Returns each remote's URL by its store's id, or by "shared"."""
        return {entry["store"]: entry["url"] for entry in self._entries("remotes", "store", "url")}

    def set_remote(self, store: str, url: str | None) -> None:
        def entries() -> list[dict[str, str]]:
            return [{"store": key, "url": value} for key, value in (self.remotes | {store: url or ""}).items() if value]

        self._update(lambda: {"remotes": entries()})

    def _entries(self, key: str, *needed: str) -> list[dict[str, Any]]:
        entries = self._fields.get(key, [])
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) and all(isinstance(entry.get(name), str) for name in needed) for entry in entries
        ):
            raise Refused(f"`{key}` in {self.path} must list entries with {', '.join(needed)}. Correct it.")
        return entries

    def _update(self, changes: Callable[[], Mapping[str, Any]]) -> None:
        """Write the keys that `changes` returns. It runs under the lock, on the file as it is by then."""
        with disk.writable(self.path):
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with disk.locked(self.state / "config.lock"):
                self.reload()
                before = disk.read_bytes(self.path) if self.path.exists() else b""
                after = settings.edit(disk.decode(before), changes())
                disk.write(self.path.resolve(), disk.encode_like(before, after))  # dotfile managers link it
                self.reload()


def _setting(key: str) -> Setting:
    if key not in SETTINGS:
        raise UsageError(f"There is no setting `{key}`. The settings are: {', '.join(SETTINGS)}.")
    return SETTINGS[key]


def _checked(key: str, value: str, where: str) -> str | int:
    setting = SETTINGS[key]
    if setting.number:
        digits = value.replace(",", "").replace("_", "").strip()
        if not digits.isdecimal() or int(digits) < 1:
            raise Refused(f"`{key}`{where} must be a whole number above 0, not `{value}`.")
        return int(digits)
    if isinstance(setting.default, bool):
        if not fields.is_flag(value):
            raise Refused(f"`{key}`{where} must be true or false, not `{value}`.")
        return fields.flag_of(value)
    if setting.choices and value.lower() not in setting.choices:
        raise Refused(f"`{key}`{where} must be one of {', '.join(setting.choices)}, not `{value}`.")
    return value.lower() if setting.choices else value.strip()
