"""What needs a human, how they are told, and what happened while they were away."""
