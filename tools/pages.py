"""Usage: python -m tools.pages"""

from pathlib import Path

from tools import keys_page

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {"keys.md": keys_page.text}

if __name__ == "__main__":
    for name, text in PAGES.items():
        (DOCS / name).write_text(text(), encoding="utf-8")
