"""The statistics of Banerjee, Mukherjee and Paul (2021), on arrays: the spiked covariance and CASP."""
