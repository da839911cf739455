"""What each turn changed in its checkout, and taking that back."""
