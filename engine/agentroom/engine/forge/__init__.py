"""GitHub's issues and pull requests, through the user's `gh`. Nothing else knows GitHub."""
