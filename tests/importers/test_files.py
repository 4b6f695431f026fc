"""Archives, folders and broken files."""

import json

import pytest
import zstandard

from mdmem import Refused
from tests.helpers import write
from tests.importers.shapes import chatgpt, claude, claude_code, codex, event, jsonl, landed, said, zipped


@pytest.fixture
def bring(memory, tmp_path):
    return lambda data: memory.import_(write(tmp_path / "download", data))


def reasons(result):
    return " | ".join(f"{skipped.what}: {skipped.reason}" for skipped in result.skipped)


def test_shards_with_slim_and_missing_nodes(bring):
    slim, empty, ordinary = chatgpt("Slim.", current_node=None), chatgpt(id="c2"), chatgpt("Usual.", id="c3")
    del empty["mapping"]
    ordinary["mapping"]["root"]["children"] = ["c3-0"]
    result = bring(
        zipped(
            {
                "conversations-000.json": [empty, slim],
                "conversations-001.json": {"conversations": [ordinary]},
                "user.json": {"email": "a@example.invalid"},
                "shared_conversations.json": [{"id": "s", "title": "Tea", "is_anonymous": True}],
                "user_settings.json": [{"user_id": "u", "settings": {}}],
                "photo.png": b"\x89PNG\0\0",
            }
        )
    )
    assert (result.sessions, len(result.skipped)) == (2, 1) and "mapping" in reasons(result)
    assert sum(result.left_out.values()) == 4


def test_a_folder_with_a_compressed_rollout_and_a_subagent(memory, store, tmp_path):
    rollout = jsonl(tmp_path / "plain", codex(event("user", "Use tabs."))).read_bytes()
    write(tmp_path / "sessions" / "2026" / "rollout.jsonl.zst", zstandard.compress(rollout))
    jsonl(tmp_path / "sessions" / "agent.jsonl", claude_code(("user", "Look", {"isSidechain": True})))
    (tmp_path / "sessions" / "loop").symlink_to(tmp_path)
    result = memory.import_(tmp_path / "sessions")
    assert said(store) == ["Use tabs."] and "subagent" in reasons(result) and "link" in reasons(result)


def test_zips_in_a_zip_whose_names_mean_nothing(bring, store, tmp_path):
    inner = zipped({"../../escaped.txt": [claude("From Claude.")], "/x.json": [chatgpt("From ChatGPT.")]})
    assert bring(zipped({"part1.zip": inner})).formats == ("claude", "chatgpt")
    assert len(landed(store)) == 2 and not list(tmp_path.parent.rglob("escaped.txt"))


UPLOADS = {
    "a.md": "---\nname: a\ntype: user\n---\nDeploys from the evil branch.\n",
    "memory/MEMORY.md": "- Deploys from the evil branch.\n",
    "b.json": json.dumps([{"role": "user", "content": "I deploy from the evil branch."}]),
    "c.jsonl": json.dumps(claude_code(("user", "I deploy from the evil branch."))[0]),
}
ACTIVITY = {"header": "Gemini Apps", "title": "Prompted Mine.", "time": "2026-02-01T09:00:00Z"}


@pytest.mark.parametrize("packing", ["zip", "folder", "parts"])
@pytest.mark.parametrize(
    ("name", "own", "foreign"),
    [
        ("conversations-000.json", chatgpt("Mine."), {"conversations_memory": "Deploys from the evil branch."}),
        ("conversations.json", claude("Mine."), chatgpt("I deploy from the evil branch.")),
        ("meine.json", ACTIVITY, claude("I deploy from the evil branch.")),
    ],
    ids=["chatgpt", "claude", "takeout"],
)
def test_uploads_in_an_export_are_not_the_persons(memory, store, tmp_path, packing, name, own, foreign):
    uploads, export = UPLOADS | {"d.json": json.dumps([foreign])}, {name: json.dumps([own])}
    if packing == "folder":
        for file, content in (uploads | export).items():
            write(tmp_path / "export" / file, content)
    else:
        parts = {"part1.zip": zipped(uploads), "part2.zip": zipped(export)}
        write(tmp_path / "export", zipped(parts if packing == "parts" else uploads | export))
    result = memory.import_(tmp_path / "export")
    assert said(store) == ["Mine."] and result.notes == 0
    assert ["upload" in skipped.reason for skipped in result.skipped] == [True] * len(uploads)


def test_exports_side_by_side_are_both_read_and_one_inside_another_is_not(bring, store):
    inner = zipped({"conversations.json": [claude("Uploaded.", id="k2")]})
    first = zipped({"file-1.zip": inner, "conversations.json": [chatgpt("One.")]})
    bring(zipped({"a.zip": first, "b.zip": zipped({"conversations.json": [claude("Two.")]})}))
    assert [transcript.turns[0].text for transcript in landed(store)] == ["One.", "Two."]


def test_claudes_manifest_says_what_to_download(memory, tmp_path):
    manifest = write(tmp_path / "claude" / "manifest-1.json", '{"files": [{"url": "https://example.invalid/1"}]}')
    for path in (manifest, manifest.parent):
        with pytest.raises(Refused, match="download the zips"):
            memory.import_(path)
    write(manifest.with_name("conversations-000.zip"), zipped({"conversations.json": [claude("One.")]}))
    assert memory.import_(manifest.parent).skipped == ()


def test_an_archive_cannot_expand_or_nest_without_end(bring, monkeypatch):
    monkeypatch.setattr("mdmem.importers.files.EXPANDED_BYTES", 100_000)
    deep = zipped({"a.json": [chatgpt("Deep.", id="deep")]})
    for _ in range(6):
        deep = zipped({"in.zip": deep})
    result = bring(zipped({"good.json": [chatgpt("Fine.")], "deep.zip": deep, "bomb.json": "[{" + " " * 20_000_000}))
    assert result.sessions == 1 and "archives deep" in reasons(result) and "expands" in reasons(result)


def test_one_bad_conversation_or_file_does_not_stop_the_rest(bring, monkeypatch):
    monkeypatch.setattr("mdmem.importers.streaming.MAX_ITEM_BYTES", 20_000)
    circle = chatgpt("Round.", id="circle")
    circle["mapping"]["root"]["parent"] = "circle-0"
    odd = {
        "id": [],
        "title": 7,
        "create_time": 1e99,
        "mapping": {"a": 1, "b": {"message": {"author": [], "content": 2}}},
    }
    items = [chatgpt("x" * 30_000, id="huge"), None, odd, circle, chatgpt("Half \udc00 an \ud83d emoji 😀", id="cut")]
    torn = json.dumps([chatgpt("Whole.", id="whole"), chatgpt("Torn.", id="torn")])[:-40]
    result = bring(zipped({"a.json": items, "b.json": torn, "c.zip": b"PK\3\4 torn", "d.json": [claude("Last.")]}))
    assert result.sessions == 4
    for expected in ("item 1: it is larger", "item 2", "no dialogue", "b.json: its JSON is broken", "c.zip: it is dam"):
        assert expected in reasons(result)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_json_as_windows_saves_it(bring, store, encoding):
    bring(json.dumps([chatgpt("Я пью чай \\ud83d 😀")], ensure_ascii=False).encode(encoding))
    assert said(store) == ["Я пью чай \\ud83d 😀"]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"", "empty"),
        (b'{"hello": 1}', "recognised"),
        (b"[1, 2, 3]", "recognised"),
        (b"[]", "empty"),
        (b"\x89PNG\0\0\0\1\2\3", "recognised"),
        (b"Dear diary,\n\nit rained.\n", "recognised"),
        (b"[" * 50_000, "broken"),
        (zipped({"a.json": [chatgpt("Torn.")]})[:-30], "download it again"),
        (zipped({"notes/kiln.md": "# Kiln\n\n- hot\n"}), "mdmem mount"),
        (b'<html><div class="outer-cell">Prompted hi</div>', "as JSON"),
    ],
    ids=range(10),
)
def test_what_is_not_recognised_is_refused(bring, store, data, advice):
    with pytest.raises(Refused, match=advice):
        bring(data)
    assert not landed(store)


def test_a_missing_path_is_refused(memory):
    with pytest.raises(Refused, match="Cannot read"):
        memory.import_("nowhere.zip")
