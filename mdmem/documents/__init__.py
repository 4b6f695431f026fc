"""Changing the files that are not notes: the handoff, digests, and any page in an editor."""
