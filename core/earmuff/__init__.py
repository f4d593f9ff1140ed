"""Sound event detection for homes, on a server that does not learn that anyone spoke."""
