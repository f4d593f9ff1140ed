"""The `earmuff` command."""
