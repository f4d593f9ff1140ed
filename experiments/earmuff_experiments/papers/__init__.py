"""The two papers that earmuff builds on, run again: `earmuff reproduce`."""
