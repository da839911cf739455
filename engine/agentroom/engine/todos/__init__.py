"""Todos: each gets a branch, a check and a review, and a night runs a list of them."""
