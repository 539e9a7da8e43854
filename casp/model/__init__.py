"""From one product's weekly sales to its forecast distributions."""
