"""Stage 1: what the rows, and the absent rows, say about demand."""
