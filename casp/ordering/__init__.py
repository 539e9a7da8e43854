"""From the distribution of demand to what to order."""
