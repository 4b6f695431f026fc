"""The page in a real Chromium, with 100 files and with 10,000: `python -m benchmarks.page`.

Half the files are notes in the project's store and half are pages of a mounted vault. Both servers run at
once and are measured in turn, so that a busy moment slows them alike.
"""

import os
import random
import shutil
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import accumulate

from playwright.sync_api import sync_playwright

from benchmarks.common import MDMEM, new_project, scratch, table

SIZES = (100, 10_000)
ROUNDS = 15
EDITED = "context/edited.md"

# Words are drawn by Zipf's law. A query has a common word, a middling one and a rare one.
_SYLLABLES = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=3)) for number in range(20_000)]
_WEIGHTS = list(accumulate(1 / (rank + 10) for rank in range(len(WORDS))))

# Resolves after the frame in which the text is first painted, with the time by the wall clock.
_PAINTED = """window.painted = (selector, text = "") => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(selector)?.textContent.includes(text)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
  });
  observer.observe(document, { childList: true, subtree: true });
});
window.loading = Promise.all([painted("#tree a.row"), painted(".figures")]);"""
_SEARCH = """async (query) => {
  const field = document.querySelector("input[type=search]");
  const [done, start] = [painted(".page:has(.hit) h1", query), performance.timeOrigin + performance.now()];
  field.value = query;
  field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  return (await done) - start;
}"""


def fill(folder, size):
    chance = random.Random(size)

    def sentence():
        return " ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=14)).capitalize() + "."

    memory, store = new_project(folder / "project"), folder / "project/.mdmem"
    files = {store / EDITED: "Not edited yet.\n"}
    for number in range(size // 2):
        files[store / f"memory/project/note-{number}.md"] = f"---\nid: mem_{number:010x}\n---\n{sentence()}\n"
        page = "\n\n".join([f"# Page {number}", *(sentence() for _ in range(6)), f"See [[page-{number // 2}]]."])
        files[folder / f"vault/{number // 100}/page-{number}.md"] = page
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    memory.mount(folder / "vault")
    memory.remember("This commits the files.")
    memory.index(keyword=True)
    return store


@contextmanager
def serving(store):
    command = [*MDMEM, "ui", "--no-open"]
    with subprocess.Popen(command, cwd=store.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.pid, server.stdout.readline().decode().strip()
        finally:
            server.terminate()


def one_round(page, store, address, number):
    """Milliseconds, by what was measured. One tab serves throughout: starting one would pad both sizes alike."""
    page.goto(address)
    tree, overview = page.evaluate("loading.then((times) => times.map((time) => time - performance.timeOrigin))")
    time.sleep(1.5)  # a person takes a moment to type
    search = page.evaluate(_SEARCH, " ".join(WORDS[rank + number] for rank in (5, 200, 3000)))
    page.goto(f"{address}#file?file={EDITED}")
    page.wait_for_selector("article.page")
    page.evaluate("(text) => { window.edit = painted('article.page', text); }", f"Edit {number}.")
    time.sleep(0.5 + random.random())  # anywhere between two polls
    start = time.time()
    (store / EDITED).write_text(f"Edit {number}.\n")
    edit = page.evaluate("edit") - 1000 * start
    time.sleep(2)  # or indexing the edit would slow the other server's first paint
    return {"First paint: chat and file tree": tree, "Overview filled in": overview, "Search": search, "Edit": edit}


def idle_share(pid, seconds=5):
    """Of one core. Linux only."""

    def used():
        with open(f"/proc/{pid}/stat") as stat:
            return sum(map(int, stat.read().rpartition(")")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")

    time.sleep(2)
    before = used()
    time.sleep(seconds)
    return f"{(used() - before) / seconds:.0%}"


def idle(context, pid, address):
    closed, page = idle_share(pid), context.new_page()
    page.goto(address)
    opened = idle_share(pid)
    page.close()
    return opened, closed


def main():
    with scratch() as folder, sync_playwright() as playwright, ExitStack() as stack:
        stores = [fill(folder / str(size), size) for size in SIZES]
        servers = [stack.enter_context(serving(store)) for store in stores]
        context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        context.add_init_script(_PAINTED)
        page = context.new_page()
        rounds = [
            [one_round(page, store, address, number) for store, (_, address) in zip(stores, servers, strict=True)]
            for number in range(ROUNDS)
        ]
        page.close()
        shares = [idle(context, *server) for server in servers] if os.path.exists("/proc/self/stat") else []

    def row(label, name, of):
        small, large = (of(timings[at][name] for timings in rounds) for at in range(2))
        return [label, f"{small:.0f} ms", f"{large:.0f} ms", f"{large / small:.2f}"]

    rows = [row(name, name, statistics.median) for name in rounds[0][0] if name != "Edit"]
    rows += [row("An outside edit shows", "Edit", statistics.median), row(f"The slowest of {ROUNDS}", "Edit", max)]
    for label, both in zip(("Idle CPU, page open", "Idle CPU, no page"), zip(*shares, strict=True), strict=False):
        rows.append([label, *both, ""])
    table(["", *(f"{size:,} files" for size in SIZES), "Ratio"], rows)


if __name__ == "__main__":
    main()
