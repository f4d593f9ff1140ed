"""The device: capture, pacing, spool and uplink."""
