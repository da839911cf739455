"""One module for each type of trigger and suppressor. `table` lists those that look outside."""
