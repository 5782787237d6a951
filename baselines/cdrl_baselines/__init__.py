"""The six baselines of the paper's Table 3. See baselines/README.md for sources and values."""
