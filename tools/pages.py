"""Usage: python -m tools.pages"""

from pathlib import Path

from tools import command_line_page, keys_page

DOCS = Path(__file__).parents[1] / "docs"
REFERENCE = DOCS / "reference"
PAGES = {"command-line.md": command_line_page.text, "keys.md": keys_page.text}

if __name__ == "__main__":
    for name, text in PAGES.items():
        (REFERENCE / name).write_text(text(), encoding="utf-8")
