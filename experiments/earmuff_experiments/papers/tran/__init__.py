"""Tran 2023: an embedding trained against a speech discriminator."""
