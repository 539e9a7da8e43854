"""Stage 3: side information, spikes, shrinkage and the distribution of demand."""
