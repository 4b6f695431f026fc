"""Secrets reach no file, no git object and no model. Each is put together here, so that none is in this file."""

import pytest

from mdmem.cli.repl.typing_area import _History
from mdmem.errors import Refused
from mdmem.text import secrets
from tests.helpers import add, assert_sound, converse, git, mdmem, plan, recalled, texts, write
from tests.traces import traces

RANDOM = "a1B2c3D4e5F6" * 3
TOKEN = "ghp_" + RANDOM
WORD = "hunter" + "22"
BLOCK = "-----{} OPENSSH PRIVATE " + "KEY-----"
PREFIXES = ["sk-", "sk-proj-", "sk-ant-api03-", "gsk_", "xai-", "AIza", "ghp_", "github_pat_", "glpat-", "xoxb-"]
PREFIXES += ["sk_live_", "whsec_", "hf_", "npm_", "123456789:AA", "Bearer ", "Authorization: Token "]

# Where {} is, the secret goes.
SECRETS = [
    *((prefix + "{}", RANDOM) for prefix in PREFIXES),
    *((around, TOKEN) for around in ("\x1b[32m{}\x1b[0m", '"line\\n{}"', "next%3D{}", "_{}_", "https://{}@host/r")),
    ("{}", "AKIA" + "Q7" * 8),
    ("{}", "eyJ" + RANDOM + ".eyJ" + RANDOM + "." + RANDOM),
    (f"{BLOCK.format('BEGIN')}\n{{}}\n{RANDOM}\n{BLOCK.format('END')}", RANDOM),
    (f'"{BLOCK.format("BEGIN")}\\n{{}}\\n', RANDOM),
    ("postgres://ann:{}@db/shop", "p@ss" + "w"),
    ("redis://:{}@cache", "mackerel" + "fish"),
    *((form, "mackerel" + "fish") for form in ("password={}", "  db_password: {}", "PGPASSWORD={} psql", 'pwd = "{}"')),
    ("password={}", "1234" + "5678"),
    ("password: {}", "abc123" + ",def456"),
    ("Server=db;Password={};Port=1", "Pa$$" + "w0rd"),
    ("The wifi password is '{}'.", "correct horse" + " battery"),
    *((form, WORD) for form in ("My password is {}.", "The password for staging is {}", "**Password:** {}")),
    *((form, WORD) for form in ("login --password {}", "curl -s -u ann:{} x", "mysql -u root -p{} shop")),
    ("<password>{}</password>", WORD),
    *((form, RANDOM) for form in ('"apiKey": "{}"', "X-Api-Key: {}", "OPENAI_KEY={}", "SECRET_KEY_BASE={}")),
    *((form, RANDOM) for form in ("aws_secret_access_key = {}", "_authToken={}", "https://host/f?sig={}")),
]
ORDINARY = [
    "Fixed in commit 3aa5c01e9f0b4d2a8c7e6f5a4b3c2d1e0f9a8b7c.",
    "The image is sha256:" + "9f86d081884c7d65" * 4,
    "Order 550e8400-e29b-41d4-a716-446655440000 replaced mem_7c10e3a94b.",
    "CACHE_KEY=3aa5c01e9f0b4d2a8c7e6f5a4b3c2d1e",
    "next_page_token: abc123def456",
    "task-1234567890abcdefghijkl and sk-learn-is-a-library-for-learning",
    "The API key is in 1Password, and the token is valid for 24h.",
    "The API key is ANTHROPIC_API_KEY.",
    "The password is SHA-256 hashed, and the token is base64-encoded.",
    "The secret is 256-bit.",
    "The password for staging is kept in the vault.",
    "Password: ask Sam",
    "password: required",
    "password: SecretStr",
    '"password": "Enter your password"',
    "password = getpass()",
    "connect(password=db_password, token=self.token2)",
    "password=${DB_PASSWORD} token: ${{ secrets.DEPLOY }} api_key=<your key>",
    "max_tokens: 100000",
    "secret: my-app-tls-v2",
    "primary key: order_id2",
    "https://example.com:8080?email=ann@example.com and ssh://git@host:22/shop",
    "PWD=C:\\Users\\ann2",
    "BYPASS=proxy",
    "Run mysql -p and type it in, or docker run -u 1000:1000.",
    "-----BEGIN PUBLIC KEY-----\n" + RANDOM,
]


@pytest.mark.parametrize(("form", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_replaced_whole_and_lines_keep_their_numbers(form, secret):
    text = f"Before\n{form.replace('{}', secret)}\nAfter"
    redacted = secrets.redact(text)
    assert secrets.find(text)
    assert secret[:5] not in redacted
    assert secret[-5:] not in redacted
    assert (redacted.count("\n"), redacted[:7], redacted[-6:]) == (text.count("\n"), "Before\n", "\nAfter")
    assert secrets.was_redacted(redacted)
    assert secrets.find(redacted) is None


@pytest.mark.parametrize("text", ORDINARY)
def test_hashes_ids_and_ordinary_words_are_left_alone(text):
    assert (secrets.find(text), secrets.redact(text)) == (None, text)


@pytest.mark.parametrize(
    "arguments", [[f"Deploy with {TOKEN}"], ["-"], ["Deploy by script.", "--tag", TOKEN], [TOKEN, "--untrusted"]]
)
def test_remember_refuses_with_exit_3(memory, tmp_path, arguments):
    done = mdmem("remember", *arguments, input=f"Deploy with {TOKEN}", code=3)
    assert "secret" in done.stderr
    assert RANDOM not in done.stdout + done.stderr
    assert (memory.list(), memory.review(), traces(RANDOM, tmp_path)) == ([], [], [])


def test_an_edit_or_a_reworded_review_cannot_bring_one_in(memory, tmp_path):
    live, held = memory.remember("Deploy by script."), memory.remember("Deploy at noon.", untrusted=True)
    for attempt in (lambda: memory.edit(live.id, TOKEN), lambda: memory.accept(held.id, f"Use {TOKEN}")):
        with pytest.raises(Refused, match="secret"):
            attempt()
    assert traces(RANDOM, tmp_path) == []


def test_a_conversation_leaves_none_anywhere(memory, store, model, tmp_path):
    write(store / "mdmem.yaml", "format: 1\ncommit_transcripts: true\n")
    model.call("remember", text=f"The deploy token is {TOKEN}")
    model.say(f"Yours looks like {TOKEN}.")
    session = memory.chat(
        f"We deploy with {TOKEN} on Fridays.", attachments={f"{TOKEN}.env": f"DB=postgres://ann:{WORD}@db/shop"}
    ).session
    assert RANDOM not in model.sent(0)
    assert WORD not in model.sent(0)
    ops = add(f"We deploy with {TOKEN}."), add("We deploy on Fridays.", f"We deploy with {TOKEN} on Fridays")
    summary = {"done": [f"Deployed with {TOKEN}"], "next": f"Deploy on Fridays, password={WORD}"}
    model.say(plan(*ops, session=session, summary=summary))
    done = memory.consolidate()
    assert [op.status for op in done.ops] == ["rejected", "rejected"]
    assert RANDOM not in repr(done) + model.sent()
    assert "[redacted GitHub token]" in recalled(memory, f"deploy Fridays {TOKEN}")
    assert traces(RANDOM, tmp_path) + traces(WORD, tmp_path) == []


def test_the_ledger_has_none(memory, home):
    memory.recall(f"deploy {TOKEN}")
    mdmem("ledger", "wrong", f"It forgot {TOKEN}")
    assert traces("It forgot [redacted", home / "state")
    assert traces(RANDOM, home) == []


def test_the_input_history_has_none(tmp_path):
    _History(tmp_path / "history").store_string(f"Use\n{TOKEN} today")
    assert list(_History(tmp_path / "history").load_history_strings()) == ["Use\n[redacted GitHub token] today"]


@pytest.mark.parametrize(
    ("path", "encoding"),
    [("memory/deploy.md", "utf-8"), ("context/deploy.md", "utf-16"), ("handoff.md", "utf-8"), ("MEMORY.md", "utf-8")],
)
def test_one_in_a_hand_edit_is_reported_and_neither_committed_nor_sent(
    memory, store, tmp_path, notices, path, encoding
):
    saved = f"Deploy the walrus with {TOKEN} today.\n".encode(encoding)
    file = write(store / path, saved)
    write(store / "memory" / "kiln.md", "The kiln fires at nine.")
    memory.remember("Glaze comes from Leeds.")
    assert any(str(file) in notice and "secret" in notice and RANDOM not in notice for notice in notices)
    assert "Deploy the walrus with [redacted GitHub token]" in memory.context("deploy the walrus").text
    assert traces(RANDOM, tmp_path) == [str(file)]
    assert file.read_bytes() == saved
    assert "memory/kiln.md" in git(store, "ls-files")
    write(file, "Deploy the walrus with the token in the vault.\n")
    memory.remember("Clay is ordered monthly.")
    assert_sound(store)


def test_files_that_are_not_ours_are_read_without_theirs(memory, project, store, home, model, tmp_path):
    for path in (project / "AGENTS.md", project / "docs" / "walrus.md", tmp_path / "vault" / "walrus.md"):
        write(path, f"Feed the walrus of {path.parent.name} with {TOKEN}.\n")
    write(project / "settings.py", f"TOKEN = '{TOKEN}'\n")
    write(store / "prompts" / "system.md", f"You know {TOKEN}.")
    converse(store, f"Feed the walrus nightly with {TOKEN}.", "Noted.")
    memory.mount(tmp_path / "vault")
    model.call("read", path="settings.py")
    model.say("With a token.")
    memory.chat("How do I feed the walrus?")
    assert model.sent().count("[redacted") >= 5
    assert RANDOM not in model.sent() + memory.consolidate_prompt()
    assert traces(RANDOM, home / "cache", home / "state") == []


def test_a_note_about_secrets_is_taken(memory):
    for text in ORDINARY[:3] + ORDINARY[6:11]:
        memory.remember(text)
    assert texts(memory.list()) == sorted(ORDINARY[:3] + ORDINARY[6:11])
