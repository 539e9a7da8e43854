"""Stage 2: eta, the expected demand before CASP."""
