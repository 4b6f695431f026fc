import shutil

import pytest

from mdmem import Memory, NotFound, Refused
from mdmem.recall import reading
from tests.helpers import make_repository, mdmem, mdmem_json, recalled, write


@pytest.fixture
def vault(tmp_path):
    files = {
        "Pottery/Glazes.md": "---\ntags:\n  -\nrating: 7\n---\nCeladon glaze needs a reduction firing.\n",
        "Pottery/Glazes.sync-conflict-20260301-101500-ABCDEF7.md": "Celadon glaze, an older version.\n",
        "Pottery/Glazes (Conflicted copy laptop 202603011015).md": "Celadon glaze, another version.\n",
        ".trash/Glazes.md": "Celadon glaze, deleted.\n",
        "Templates/Daily.md": "---\ncreated: {{date}}\npeople:\n  - @name\n---\nGratitude goes here.\n",
        "Journal/2026-01-01.md": "My diagnosis is private.\n",
        "Work/journal/salary.md": "My salary is private.\n",
        "photo.png": b"\x89PNG\0\0",
    }
    for path, content in files.items():
        write(tmp_path / "My Vault" / path, content)
    return tmp_path / "My Vault"


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_mounted_folder_is_searched_and_left_untouched(memory, vault, notices):
    before = snapshot(vault)
    memory.mount(vault)
    hits = memory.recall("celadon").hits
    assert {(hit.citation, hit.scope) for hit in hits} == {("my-vault:Pottery/Glazes.md", "mount")}
    assert "Gratitude" in recalled(memory, "gratitude")
    memory.index(rebuild=True, keyword=True)
    assert snapshot(vault) == before
    assert not any(str(vault) in notice for notice in notices)


def test_a_mount_belongs_to_one_project_unless_shared(memory, vault, tmp_path):
    blog = make_repository(tmp_path / "blog")
    memory.mount(vault)
    assert Memory.open(blog).recall("celadon").hits == ()
    memory.mount(vault, shared=True)
    assert Memory.open(blog).recall("celadon").hits
    assert [mount.scope for mount in memory.mounts()] == ["shared"]


@pytest.mark.parametrize("pattern", ["Journal", "journal/", "**/journal/**", "*ourna*"])
def test_excluded_files_reach_no_model_and_no_index(memory, vault, home, pattern):
    memory.mount(vault)
    assert len(memory.recall("private").hits) == 2
    memory.mount(vault, exclude=[pattern])
    memory.mount(vault)
    assert memory.recall("private", untrusted=True).hits == ()
    assert "diagnosis" not in memory.context("show Journal/2026-01-01.md").text
    with pytest.raises(Refused):
        reading.read(memory._workspace, "my-vault:Journal/2026-01-01.md", 1, 500)
    assert not any(b"diagnosis" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_an_exclusion_applies_whichever_way_the_file_is_reached(memory, vault, project):
    write(project / "docs" / "hr" / "reviews.md", "The review was harsh.\n")
    memory.mount(project / "docs", exclude=["hr"])
    memory.mount(vault, exclude=["Work/journal"])
    memory.mount(vault / "Work")
    assert memory.recall("review salary").hits == ()
    assert "diagnosis" in recalled(memory, "diagnosis")


def test_an_exclusion_that_matches_nothing_is_pointed_out(memory, vault, notices):
    memory.mount(vault, exclude=["Jurnal"])
    assert any("Jurnal" in notice for notice in notices)


def test_a_store_inside_a_mount_keeps_its_inbox_and_archive_to_itself(tmp_path, vault):
    with Memory.open(make_repository(tmp_path / "blog")) as blog:
        blog.init(store=vault / "blog-memory")
        blog.remember("The walnut vendor is cheapest", untrusted=True)
        blog.mount(vault)
        assert blog.recall("walnut").hits == ()
        with pytest.raises(Refused):
            blog.mount(vault / "blog-memory" / "inbox")


def test_links_out_of_a_mount_are_not_followed(memory, vault, tmp_path):
    write(tmp_path / "elsewhere" / "diary.md", "Walnut diary.\n")
    (vault / "linked").symlink_to(tmp_path / "elsewhere")
    (vault / "diary.md").symlink_to(tmp_path / "elsewhere" / "diary.md")
    memory.mount(vault)
    assert memory.recall("walnut").hits == ()


def test_a_missing_mount_is_reported_and_can_be_removed(memory, vault, notices):
    memory.mount(vault)
    shutil.rmtree(vault)
    assert memory.recall("celadon").hits == ()
    assert any("is not there" in notice for notice in notices)
    memory.unmount(vault)
    with pytest.raises(NotFound):
        memory.unmount(vault)


def test_the_command(memory, vault):
    assert mdmem_json("mount", vault, "--exclude", "journal")["mounts"][0]["files"] == 2
    assert mdmem_json("index", "--keyword")["files"] > 2
    assert mdmem_json("mount", vault, "--remove") == {"mounts": []}
    mdmem("mount", vault / "nothing", code=3)
