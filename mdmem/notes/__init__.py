"""Changing notes: remembering, editing, reviewing, promoting and purging."""
