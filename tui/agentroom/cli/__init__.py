"""The command line. A command loads only its own module, so that quick ones start quickly."""
