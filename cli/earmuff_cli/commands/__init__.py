"""One module per command. Each defines `command`, and imports its part only when run."""
