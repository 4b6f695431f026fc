"""What changed, what is next, and what deserves a look: cited Markdown, made with no model."""

from mdmem.reports.briefing.run import Briefing, briefing

__all__ = ["Briefing", "briefing"]
