"""The attacker: proxy, attacks, audit and reports."""
