"""An agent's tool call as keys that notes can match, and a record of which keys do. It loads nothing else of ours.

The record has digests, and no words. It is trusted only while the notes, and what the conversation was given, stand.
"""

import json
import marshal
import os
import re
import time
from array import array
from bisect import bisect
from zlib import crc32

_MANY = 300  # notes in a folder, beyond which an edit in place is only noticed within a minute
_OUTPUT = 6000  # characters
_FAILED = r"(?i)error|fail|exception|fatal|cannot|can't|denied|refused|not found|no such|timed out|exit code:? [1-9]"
_WRAPPERS = ("sudo", "env", "time", "timeout", "npx", "uvx", "exec", "run", "-m")  # the command is what follows

Json = dict[str, object]


def payload_of(sent: bytes) -> Json:
    """Cursor on Windows puts two BOMs before it."""
    payload: Json = json.loads(sent.decode(json.detect_encoding(sent), "replace").lstrip("\ufeff"))
    return payload


def text_of(payload: Json, *keys: str) -> str:
    values = (value[0] if value and isinstance(value, list) else value for value in map(payload.get, keys))
    return next((value for value in values if value and isinstance(value, str)), "")


def folder_of(payload: Json) -> str:
    """Returns the project's folder, preferring where the conversation began: agents leave folders and delete some."""
    folders = (os.environ.get("CLAUDE_PROJECT_DIR", ""), text_of(payload, "workspace_roots"), text_of(payload, "cwd"))
    return next(filter(os.path.isdir, folders), ".")


def session_of(payload: Json) -> str:
    """A subagent has a window of its own, so it counts as another conversation."""
    return text_of(payload, "session_id", "conversation_id") + text_of(payload, "agent_id")


def keys_of(payload: Json, root: str) -> set[str]:
    given = payload.get("tool_input")
    arguments: Json = given if isinstance(given, dict) else {}
    written = arguments.get("command") or arguments.get("cmd") or arguments.get("patchText") or ""
    command = " ".join(map(str, written)) if isinstance(written, list) else str(written)
    paths = [text_of(arguments, "file_path", "filePath", "notebook_path", "absolute_path", "path")]
    keys, start = set(), text_of(payload, "cwd") or root
    if "*** Begin Patch" in command:
        paths += re.findall(r"(?m)^\*\*\* (?:\w+ File|Move to): (.+)", command)
    elif command:
        command = re.sub(r"(?s)\A\S*sh -\w*c ['\"]?(.*?)['\"]?\Z", r"\1", command[:2000].partition("<<")[0])
        if moved := re.match(r"cd ([\w./-]+) *(?:&&|;)", command):
            start, command = os.path.join(start, moved[1]), command[moved.end() :]
        paths += re.findall(r"[\w./-]*[\w-][./][\w./-]*", command)
        keys = _of_command(command) | _of_output(_failure(payload))
    return keys.union(*(_of_path(os.path.join(start, path), root) for path in paths if path))


def _of_path(path: str, root: str) -> set[str]:
    path = os.path.realpath(path.replace("\0", ""))
    if not path.startswith(root + os.sep):
        return set()
    parts = path[len(root) + 1 :].split(os.sep)[-12:]
    runs = ("/".join(parts[first : last + 1]) for last in range(len(parts)) for first in range(last + 1))
    return {f"name {parts[-1].partition('.')[0]}", f"file {parts[-1]}", *(f"path {run}" for run in runs)}


def _of_command(command: str) -> set[str]:
    keys = set()
    for simple in re.split(r"[;&|()\n]+", re.sub(r"\"[^\"]*\"|'[^']*'", " ", command)):
        words = [word.rpartition("/")[2] for word in simple.split() if "=" not in word and not word.isdecimal()][:6]
        keys |= {f"file {word}" for word in words[1:] if words[0] != "echo" and not word.startswith("-")}
        for at, word in enumerate(words):
            if not at or words[at - 1] in _WRAPPERS:
                keys |= {f"run {word}", "run " + " ".join(words[at : at + 2]), "run " + " ".join(words[at : at + 3])}
    return keys


def _failure(payload: Json) -> str:
    """Returns a failed command's output. Codex gives no exit code, so there it goes by how the output reads."""
    response = payload.get("tool_response")
    output = str((response.get("llmContent") if isinstance(response, dict) else response) or "")
    is_failed = re.search(r"Exit Code: [1-9]" if isinstance(response, dict) else _FAILED, output[-_OUTPUT:])
    return "" if payload.get("is_interrupt") else (text_of(payload, "error") or output * bool(is_failed))[-_OUTPUT:]


def _of_output(output: str) -> set[str]:
    words = re.findall(r"\w+", output.lower())
    return {"said " + " ".join(words[at : at + length]) for length in (1, 2, 3) for at in range(len(words))}


def digest(key: str) -> int:
    return crc32(key.encode("utf-8", "replace"))


def _record_file(folder: str) -> str:
    home = os.path.expanduser(os.environ.get("MDMEM_HOME") or "~/.mdmem")
    return os.path.join(home, "cache", "actions", f"{digest(os.path.realpath(folder)):08x}")


def stamp(path: str) -> str:
    """Returns what changes when a file does, or anything under a folder."""
    try:
        status = os.stat(path)
        if not os.path.isdir(path):
            return f"{status.st_mtime_ns} {status.st_size} {status.st_ino}"
        if status.st_size > 100 * _MANY or len(names := sorted(os.listdir(path))) > _MANY:
            return f"{status.st_mtime_ns} {time.time() // 60}"
        return " ".join([f"{name} {stamp(os.path.join(path, name))}" for name in names])
    except OSError:
        return ""


def fingerprint(paths: list[str]) -> int:
    return digest(ascii([time.strftime("%Y-%m-%d"), *map(stamp, paths)]))  # a note may expire


def record(
    folder: str, root: str, watched: tuple[list[str], int], keys: set[str], given: tuple[str, str, set[str]]
) -> None:
    """Records the keys that notes match. `given` is a conversation, its file, and the keys that it has had."""
    session, file, spent = given
    known = array("I", sorted(map(digest, keys))).tobytes()  # searched as it is: loading a set of them would be slow
    value = (root, watched, known, (session, file, stamp(file), set(map(digest, spent))))
    try:
        os.makedirs(os.path.dirname(path := _record_file(folder)), exist_ok=True)
        with open(temporary := f"{path}.{os.getpid()}", "wb") as saved:
            marshal.dump(value, saved)
        os.replace(temporary, path)
    except OSError:
        return  # the next call takes the slow way too


def is_known_to_be_silent(sent: bytes) -> bool:
    try:
        payload = payload_of(sent)
        with open(_record_file(folder_of(payload)), "rb") as saved:
            root, (paths, seen), known, (session, file, file_stamp, spent) = marshal.loads(saved.read())
        digests, wanted = memoryview(known).cast("I"), map(digest, keys_of(payload, root))
        matched = {key for key in wanted if (at := bisect(digests, key)) and digests[at - 1] == key}
        is_spent = not matched or (matched <= spent and (session, file_stamp) == (session_of(payload), stamp(file)))
        return bool(is_spent and fingerprint(paths) == seen)
    except Exception:  # the slow way says what is wrong
        return False
