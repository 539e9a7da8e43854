"""Validated sales into the warehouse: all of a load or none, never twice, and never beyond undoing."""

from tasks.loading.quality import feed_problems, quality_summary

__all__ = ["feed_problems", "quality_summary"]
