"""Every command run with `--json`, on a store that is full enough for each list to have something in it."""

import json
import os
from collections import defaultdict

from tests.helpers import add, converse, git, mdmem_json, plan, write

DIGEST = {"title": "Glazes", "summary": "Celadon is green.", "points": ["It is old."], "tags": ["glaze"], "actions": []}
EXPORT = [{"role": "user", "content": "How hot is the kiln?"}, {"role": "assistant", "content": "Very."}]


def fields_in(value, route=""):
    """Such as `hits[].path`."""
    if isinstance(value, list):
        return {field for item in value for field in fields_in(item, f"{route}[]")}
    if not isinstance(value, dict):
        return set()
    routes = {f"{route}.{key}".lstrip("."): item for key, item in value.items()}
    return {field for route, item in routes.items() for field in (route, *fields_in(item, route))}


class Runs:
    def __init__(self):
        self.fields = defaultdict(set)

    def __call__(self, command, *arguments, **options):
        """`command` names the form of the output, and `arguments` only make the run work."""
        result = mdmem_json(*command.split(), *arguments, **options)
        self.fields[f"mdmem {command}".strip()] |= fields_in(result)
        return result


def json_fields(project, outside, server):
    run, store = Runs(), project / ".mdmem"
    _set_up(run, outside)
    note = _write_notes(run, store)
    _talk(run, store, server)
    _bring_in(run, outside)
    _curate(run, note)
    _read(run, note)
    _settle(run, note)
    _share(run, outside)
    return {command: sorted(fields) for command, fields in run.fields.items()}


def _set_up(run, outside):
    run("init")
    run("config")
    run("config budget")
    write(outside / "vault/Kiln.md", "The kiln is gas fired. See [[Glaze]].\n\n- [ ] Order more clay\n")
    run("mount", outside / "vault", "--exclude", "Journal")


def _write_notes(run, store):
    old = run("remember", "Money is stored in floats.", "--type", "decision")["id"]
    note = run("remember", "Money is stored in cents, see [[ledger]].", "--supersedes", old, "--tag", "money")["id"]
    run("remember", "The vendor ships walnut.", "--untrusted")
    run("remember", "Money is stored in pence.", "--supersedes", note, "--agent", "robot")
    run("remember --own", "I sweep nightly.", "--agent", "robot")
    run("show", old)
    run("remember", "The yard is open on Sundays.")
    run("remember", "The yard is not open on Sundays.")
    write(store / "wiki/ledger.md", f"The books follow [[{note}]] and [[nowhere]].\n")
    write(store / "memory/project/sale.md", "---\nexpires: 2020-01-31\n---\nThe winter sale is on.\n")
    run("handoff", "--done", "Refunds pass", "--next", "Move the webhooks over")
    return note


def _talk(run, store, server):
    converse(store, "We deploy on Fridays.")
    run("consolidate --prompt")
    run("consolidate --apply", "-", input=plan(add("We deploy on Fridays."), add("Invented.")))
    with_model = {"env": os.environ | server.env()}
    server.say("In cents.")
    session = run("chat", "How is money stored? The shop opens at nine.", **with_model)["session"]
    server.say(plan(add("The shop opens at nine."), session=session))
    run("consolidate", **with_model)
    server.say(json.dumps(DIGEST))
    run("digest", "-", input="Celadon is an old green glaze.", **with_model)
    converse(store, "Hello.", session="2026-07-03-0900-m2p7")


def _bring_in(run, outside):
    write(outside / "export/messages.json", json.dumps(EXPORT))
    write(outside / "export/conversations.json", "[{")
    run("import", outside / "export")
    run("import", "-", input="- Likes green tea\n- Lives in Leeds\n")
    run("consolidate --imported --dry-run")


def _curate(run, note):
    run("kanban")
    run("kanban add", "Ask Ann about the invoice")
    run("kanban move", "invoice", "Doing")
    run("kanban done", "invoice")
    findings = run("tidy")["findings"]
    run("tidy --dismiss", next(finding["id"] for finding in findings if finding["kind"] == "link"))
    run("tidy --apply")
    run("ledger helped", note)
    run("ledger upkeep", 10)
    run("briefing")
    run("briefing --write")


def _read(run, note):
    for command in ("", "status", "list", "list --archived", "review", "log", "log --patch", "graph", "doctor"):
        run(command)
    run("index", "--keyword")
    run("show", note)
    run("graph", note)
    run("recall", "How is money stored?")
    run("recall --explain", "How is money stored?")
    run("context", "Is the kiln gas fired?")
    run("remember", "The shed is locked.")
    run("ledger")


def _settle(run, note):
    held = {entry["text"]: entry["id"] for entry in mdmem_json("review")["notes"]}
    run("show", held["Money is stored in pence."])
    run("review --reject", held["Money is stored in pence."])
    run("review --accept", held["The vendor ships walnut."])
    run("ledger wrong", held["The vendor ships walnut."])
    run("edit", note, "--text", "Money is stored in whole cents.")
    run("forget", note)
    run("undo")
    run("promote --to wiki", note)
    run("promote --to shared", note)
    run("forget --purge", run("remember", "The safe is behind the painting.")["id"])


def _share(run, outside):
    git(outside, "init", "-q", "--bare", "remote.git")
    run("sync --remote", outside / "remote.git")
    run("sync")
    for tool in ("claude", "codex", "gemini", "cursor", "agents-md"):
        run(f"connect {tool}", "--dry-run")
