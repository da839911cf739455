"""Work with a fixed number of turns. A job waits for the window, where a message is dropped."""
