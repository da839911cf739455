"""A panel reads one diff, and an author mends what it finds."""
