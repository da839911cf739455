"""The room: one SQLite file, and the only state that processes share."""
