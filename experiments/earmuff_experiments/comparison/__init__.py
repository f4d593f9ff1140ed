"""`earmuff compare`: accuracy against leakage, on the same network, data and schedule."""
