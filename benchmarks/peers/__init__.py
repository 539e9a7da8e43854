"""The open forecasters that CASP is compared with. `ets` and `lightgbm` need the dependency group `peers`."""
