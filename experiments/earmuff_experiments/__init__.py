"""The attack demo and the papers' tables."""
