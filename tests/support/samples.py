from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"

HOSTILE_TEXT = (
    'it\'s "quoted" $(touch pwned) `touch pwned`; DROP TABLE messages; -- {prompt_file}\n'
    "see [/tmp/x] [@click=app.quit]here[/] [bold]\\\n"
    "\x1b[2J\x1b]52;c;aGk=\x07 \x9b31m \u202egnirts\r\n"
    "日本語 🎉 tab\there"
)
TERMINAL_CONTROLS = "\x1b\x07\x9b\u202e\r"
