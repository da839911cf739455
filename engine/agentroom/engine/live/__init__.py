"""Live sessions: guests that sit in a vendor's CLI, and that the engine does not run."""
