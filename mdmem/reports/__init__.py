"""Describing a memory without changing it."""
