"""Browsing and editing whole files, and writing those that are not notes: the handoff and digests."""
