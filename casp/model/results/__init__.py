"""Stage 4: distributions written down as tables."""
