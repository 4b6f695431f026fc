"""Parsing and rendering of each kind of file. Nothing here knows of a store."""
