"""One module for each command, named as the user types it. Only the one that runs is loaded."""
