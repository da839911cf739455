"""Finds, trusts and reads the config files."""
