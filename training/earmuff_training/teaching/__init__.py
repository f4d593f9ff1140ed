"""`earmuff teach`: new heads on a frozen encoder. Nothing here needs more than the base install."""
