"""Plain data, and the small pure functions that every layer shares."""
