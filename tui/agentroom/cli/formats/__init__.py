"""What commands print: text for a person, Markdown, and JSON."""
