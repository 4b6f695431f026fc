"""Importing conversations, memories and documents from other tools."""
