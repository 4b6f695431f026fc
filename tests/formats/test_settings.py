"""Editing a settings file that a person has written in."""

import pytest

from mdmem.formats import fields, settings


@pytest.mark.parametrize("before", ["model: a\nmodel: a\n", "model:\ta\n"])
def test_a_file_that_can_be_read_can_be_edited(before):
    assert fields.load(settings.edit(before, {"sync": "auto"})) == {"model": "a", "sync": "auto"}


def test_comments_outlive_their_entries():
    edited = settings.edit("include:\n  - docs  # the manual\n  - notes  # mine\n", {"include": ["notes", "adr"]})
    assert fields.load(edited) == {"include": ["notes", "adr"]}
    assert "# the manual" in edited and "- notes  # mine" in edited
