"""Reconciling the histories of several machines, and erasing from a history."""
