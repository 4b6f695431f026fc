"""Wikilinks."""

import re


def outside_code(pattern: str, content: str) -> list[str]:
    prose = (
        re.sub(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", "", content)
        if "```" in content or "~~~" in content
        else content
    )
    return [found for found in re.findall(rf"`[^`\n]*`|{pattern}", prose) if found]


def names_in(content: str) -> tuple[str, ...]:
    """What each link has in common with the file that it names: the name without folder, suffix or case."""
    targets = outside_code(r"\[\[([^\[\]\n|#^]+)[^\[\]\n]*\]\]", content) if "[[" in content else []
    names = (name_of(target.strip().rstrip("\\").removesuffix(".md") + ".md") for target in targets)
    return tuple(dict.fromkeys(filter(None, names)))


def name_of(path: str) -> str:
    from unicodedata import normalize

    return normalize("NFKC", path.rpartition("/")[2].rpartition(".")[0]).casefold()
