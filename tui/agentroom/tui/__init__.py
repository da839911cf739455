"""The control room. It shows the store, and holds no rule of its own."""
