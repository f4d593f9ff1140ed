"""An audit's findings: as data, in words, and as a page."""
