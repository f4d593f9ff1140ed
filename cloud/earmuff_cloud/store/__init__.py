"""Events and device status in SQLite or PostgreSQL. It never holds a code."""
