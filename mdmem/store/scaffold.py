"""The files that a new store starts with."""

from pathlib import Path

from mdmem import disk
from mdmem.errors import UsageError
from mdmem.formats import fields, settings
from mdmem.store.draft import Draft
from mdmem.store.store import FORMAT, SETTINGS_FILE

NAMES = ("code", "research", "shared")
DEFAULT = "code"

# Not in the scaffolds, so that a person's own scaffold cannot leave them out.
_GIT_FILES = {
    ".gitignore": "transcripts/\n.obsidian/\n.DS_Store\n*.mdmem-tmp\n",
    ".gitattributes": "* -text\nMEMORY.md merge=union\nmaps/*.md merge=union\n",
}


def folder_of(name: str) -> Path:
    if name in NAMES:
        package = Path(__file__).parent.parent
        built_in = package / "scaffolds"  # in a wheel; a checkout has it beside the package
        return (built_in if built_in.is_dir() else package.parent / "scaffolds") / name
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise UsageError(f"There is no scaffold `{name}`. Use {', '.join(NAMES)} or the path of a folder.")
    return folder.resolve()


def files_of(name: str) -> dict[str, bytes]:
    folder = folder_of(name)

    def unreadable(path: str, error: OSError) -> None:
        raise UsageError(f"Cannot read the scaffold's folder {folder / path}: {disk.cause(error)}.")

    return {path: text.encode() for path, text in _GIT_FILES.items()} | {
        below + file: disk.read_bytes(folder / below / file)
        for below, files in disk.walk(folder, lambda _: True, unreadable)
        for file in files
        if not file.startswith(".")
    }


def versions_of(path: str) -> list[str]:
    """Returns this file's text from each built-in scaffold that has it."""
    return [files[path].decode() for files in map(files_of, NAMES) if path in files]


def copy(draft: Draft) -> None:
    """Put the scaffold's files into a store with no commit yet. Files that are already there stay as they are."""
    store = draft.store
    chosen = store.private / "scaffold"
    name = chosen.read_text("utf-8") if chosen.exists() else "shared" if store.scope == "shared" else DEFAULT
    for path, data in files_of(name).items():
        if path not in draft.entries and not draft.obstacle(path):
            draft.put(path, data)
    if "format" not in fields.load(disk.decode(draft.read(SETTINGS_FILE) or b"")):
        draft.rewrite(SETTINGS_FILE, lambda text: settings.edit(text, {"format": FORMAT}))
