"""The marked section that mdmem keeps inside a file that is otherwise the person's."""

START = "<!-- mdmem:start -->"
END = "<!-- mdmem:end -->"


def split(text: str) -> tuple[str, str, str]:
    """Returns the text before the section, inside it, and after it. With a marker missing, all is the person's."""
    end = text.find(END, max(text.find(START), 0))
    start = text.rfind(START, 0, max(end, 0))
    if start < 0 or end < 0:
        return text, "", ""
    return text[:start], text[start + len(START) : end].strip("\n"), text[end + len(END) :]


def read(text: str) -> str:
    return split(text)[1]


def replace(text: str, section: str, keep: str = "") -> str:
    """Returns `text` with a new section. `keep` is what a person typed between the markers; it moves below them."""
    before, _, after = split(text)
    if before == text:
        before, after = (f"{text.rstrip()}\n\n" if text.strip() else ""), "\n"
    inner = section.replace("<!-- mdmem:", "<!- mdmem:").strip("\n")
    return "".join([before, START, "\n", inner and f"{inner}\n", END, keep and f"\n{keep}", after])


def blanked(text: str) -> str:
    """Returns `text` without its section, with every other line at its old number."""
    before, _, after = split(text)
    return before + "\n" * text.count("\n", len(before), len(text) - len(after)) + after
