"""A simulated retailer, and the demo that uses it."""
