"""Secrets that only their place gives away, names that look like them, and a person's last word."""

import os

import pytest

from mdmem import Memory
from mdmem.errors import Refused
from mdmem.text import secrets
from tests.helpers import git, mdmem, texts, write

VALUE = "k9Tq2vXw7LpZ"
GUESSED = f"The demo token is {VALUE}."


@pytest.mark.parametrize(
    "place",
    [
        *("settings['AUTH_TOKEN'] = '%s'", 'let secret: &str = "%s";', "SMTP_PASSWORD_EU=%s", "ARG NPM_TOKEN %s"),
        *('putenv("API_KEY", "%s")', r"{\"secret\":\"%s\"}", "{ pass: '%s' }", "'authorization': 'Basic %s12ab'"),
        *("ALTER ROLE app PASSWORD '%s'", "GRANT ALL TO app IDENTIFIED BY '%s'", "helm registry login -p %s host"),
        *(
            "jarsigner -keypass %s app.jar",
            "%sB4mN8cR1yH is the admin password",
            "Use acme_live_%sB4mN8cR1yH6dF3sG5jK0 there",
        ),
        *("git clone https://%s8f3a9c1e7d@host/a.git", "- name: DB_PASSWORD\n  value: %s", "DB_PW=%s"),
        *(
            "APP_KEY=base64:%sB4mN8cR1yH=",
            "PresharedKey = %sB4mN8cR1yH=",
            "set secret_access_key %s/B4mN8cR1yH6dF3sG5j+K0",
        ),
        *("I changed the password to %s.", "Cookie: theme=dark; sid=%sB4mN8cR1yH"),
    ],
)
def test_a_value_in_a_telling_place_is_redacted(place):
    assert VALUE not in secrets.redact(place % VALUE)


@pytest.mark.parametrize(
    "words",
    [
        *(
            "The signing key is ecdsa-sha2-nistp256.",
            "token = s3Client.config.session_token",
            "secret: X509Certificate",
        ),
        *("podman run --name mysql -p13306:3306 img", "The token is `--space-200`."),
        *("The secret is prod/db2/password in the vault.", "The access token is RS256/JWT."),
        *("The secret is arn:aws:secretsmanager:eu-west-1:123456789012:secret:db", "Use getS3UrlV2ById for the token."),
        *("Set the password to expire monthly.", "The password is PBKDF2-SHA256 hashed", "Cookie: theme=dark"),
        *(
            "Refund pi_3Mk9Tq2vXw7LpZB4mN8cR1yH",
            f"See req_{'3f9a1c7e' * 4}",
            "Run test_Http2ClientRetriesOn503ThenGivesUp",
        ),
    ],
)
def test_a_name_is_no_secret(words):
    assert not secrets.find(words)


def test_a_person_overrules_a_guess_and_it_holds_on_every_machine(memory, store, tmp_path):
    assert "--not-secret" in mdmem("remember", GUESSED, code=3).stderr
    mdmem("remember", "--not-secret", GUESSED)
    assert "](memory/" in (store / "MEMORY.md").read_text()
    assert "MEMORY.md" not in mdmem("doctor").stdout
    assert VALUE in memory.recall("demo token").text and not git(store, "status", "--porcelain")
    git(tmp_path, "init", "--bare", "remote.git")
    mdmem("sync", "--remote", tmp_path / "remote.git")
    git(tmp_path, "init", "other")
    mdmem("-C", tmp_path / "other", "sync", "--remote", tmp_path / "remote.git")
    assert texts(Memory.open(tmp_path / "other").list()) == [GUESSED]


def test_an_edit_can_overrule_a_guess_too(memory, store):
    id = memory.remember("The demo has a token.").id
    assert "--not-secret" in mdmem("edit", id, "--text", GUESSED, code=3).stderr
    mdmem("edit", id, "--not-secret", "--text", GUESSED, code=3, env=os.environ | {"CLAUDECODE": "1"})
    mdmem("edit", id, "--not-secret", "--text", f"Use ghp_{VALUE * 3}", code=3)
    mdmem("edit", id, "--not-secret", "--text", GUESSED)
    assert texts(memory.list()) == [GUESSED] and not git(store, "status", "--porcelain")


def test_a_hand_written_note_that_was_kept_out_can_be_let_in(memory, store):
    write(store / "memory/demo.md", GUESSED)
    (note,) = memory.list()
    assert f"mdmem edit {note.id} --not-secret" in mdmem("remember", "Standup is at 9").stderr
    memory.edit(note.id, editor=lambda content: content, not_secret=True)
    assert GUESSED in texts(memory.list()) and not git(store, "status", "--porcelain")


def test_purge_erases_it_from_the_log_too(memory):
    memory.forget(memory.remember(f"The quokka token is {VALUE} on Fridays.", not_secret=True).id, purge=True)
    assert "quokka" not in mdmem("log").stdout


def test_no_agent_can_and_nobody_overrules_a_providers_key(memory, project):
    mdmem("remember", "--not-secret", GUESSED, code=3, env=os.environ | {"CLAUDECODE": "1"})
    header = f"---\nnot_secret: {secrets.guesses(GUESSED)}\n---\n"
    for words, options in ((GUESSED, {"not_secret": True}), (header + GUESSED, {})):
        with pytest.raises(Refused):
            Memory.open(project, agent="claude").remember(words, **options)
    assert "--not-secret" not in mdmem("remember", "--not-secret", f"Use ghp_{VALUE * 3}", code=3).stderr
