"""Wikilinks, as Obsidian reads them: finding, stripping, writing and resolving."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

PATTERN = r"!?\[\[([^\[\]\n|#^]*)(?:[#^]([^\[\]\n|]*))?(?:\|([^\[\]\n]*))?\]\]"
_ATTACHMENT = r"(?i)\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|webm|mov|canvas|base|excalidraw|csv)$"


class Link(NamedTuple):
    """The parts of `[[target#heading|label]]`."""

    target: str
    heading: str
    label: str

    @classmethod
    def of(cls, match: re.Match[str]) -> "Link":
        """Returns the link that `PATTERN` matched. In a table the bar has a backslash before it, which is dropped."""
        return cls(match[1].rstrip("\\").strip(), (match[2] or "").rstrip("\\"), match[3] or "")


def without_code(text: str) -> str:
    """Returns `text` without its code blocks and code spans, in which nothing is a link or a tag."""
    return re.sub(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", "`", text)


def targets(text: str) -> tuple[str, ...]:
    """Returns the target of each link outside code, as it is written."""
    matches = re.finditer(PATTERN, without_code(text)) if "[[" in text else ()
    return tuple(dict.fromkeys(filter(None, (Link.of(match).target for match in matches))))


def stripped(text: str) -> str:
    """Returns `text` with a space in place of each link."""
    return re.sub(PATTERN, " ", text) if "[[" in text else text


def defused(text: str) -> str:
    """Returns `text` without the brackets that would make a link or an embed of it."""
    return re.sub(r"!?\[\[|\]\]", "", text)


def render(target: str, label: str = "") -> str | None:
    """Returns a link to `target`, or None if it has a character that no wikilink can contain."""
    if re.search(r"[#|^:\[\]\x00-\x1f]|%%", target):
        return None
    return f"[[{target}]]" if label in ("", target) else f"[[{target}|{label}]]"


def is_attachment(target: str) -> bool:
    """True for a target such as `photo.png`. Only Markdown is indexed, so nothing is known of those."""
    return bool(re.search(_ATTACHMENT, target))


def folded(name: str) -> str:
    """Returns a name or path in the form in which links compare them."""
    return normalize("NFKC", name).casefold().strip()


def name_of(path: str) -> str:
    """Returns the folded name of a Markdown file or a link's target, without its folder and suffix."""
    return _stem(path).rpartition("/")[2]


def resolve(target: str, paths: Iterable[str], origin: str = "") -> str | None:
    """Returns the path that `target` leads to from the file at `origin`, or None.

    A path from the top, or one that starts with ./ or ../, is exact. Any other matches the end of a path:
    under the linking file's folder first, then the shortest.
    """
    wanted, folder = _stem(target), folded(origin[: origin.rfind("/") + 1])
    if wanted.startswith(("./", "../")):
        wanted = posixpath.normpath(f"/{folder}{wanted}")
    ending = wanted if wanted.startswith("/") else f"/{wanted}"
    stems = {path: f"/{_stem(path)}" for path in paths}
    found = [path for path, stem in stems.items() if stem == ending or (ending != wanted and stem.endswith(ending))]
    return min(
        found,
        key=lambda path: (stems[path] != ending, not stems[path].startswith(f"/{folder}"), len(path), path),
        default=None,
    )


def _stem(path: str) -> str:
    return folded(path).removesuffix(".md").removesuffix(".markdown")
