"""Editing settings and headers keeps what the person wrote around the change."""

from mdmem import Memory
from tests.helpers import write


def mount_three(memory, home, tmp_path):
    folders = [write(tmp_path / name / "page.md", name).parent for name in ("first", "second", "third")]
    listed = f"mounts:\n- path: {folders[0]}  # work\n# the one at home\n- path: {folders[1]}\n# last words\n"
    write(home / "config.yaml", (home / "config.yaml").read_text() + listed)
    memory.mount(folders[2])
    return folders


def test_a_comment_between_two_mounts_stays_and_doubles_none(memory, home, tmp_path):
    folders = mount_three(memory, home, tmp_path)
    assert [mount.path for mount in Memory.open().mounts()] == list(map(str, folders))
    assert f"# work\n# the one at home\n- path: {folders[1]}\n" in (home / "config.yaml").read_text()


def test_comment_lines_outlive_the_entry_above_them(memory, home, tmp_path):
    folders = mount_three(memory, home, tmp_path)
    memory.unmount(folders[0])
    memory.unmount(folders[1])
    assert [mount.path for mount in Memory.open().mounts()] == [str(folders[2])]
    assert all(words in (home / "config.yaml").read_text() for words in ("# the one at home", "# last words"))


def test_a_setting_is_changed_under_the_spelling_that_it_has(home):
    write(home / "config.yaml", "Startup-Budget: 900 # small\n")
    Memory.open().config("startup_budget", "700")
    assert (home / "config.yaml").read_text() == "Startup-Budget: 700 # small\n"


def test_a_comment_inside_a_list_in_a_header_doubles_nothing(memory, store):
    header = "id: mem_aaaa000001\nsupersedes:\n  - mem_bbbb000001\n# and\n  - mem_cccc000001\ntype: lesson\n"
    write(store / "inbox" / "kiln.md", f"---\n{header}---\nThe kiln is gas.\n")
    memory.reject("aaaa")
    note = memory.show("aaaa")
    assert (note.supersedes, note.type) == ((), "lesson")
    assert "# and\n" in (store / "archive" / "kiln.md").read_text()
