"""One scene through several models, a proxy and a cloud, and what the attacker made of it."""
