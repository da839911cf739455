import pytest

from agentroom.engine.config.secrets import without
from agentroom.engine.values.secret_files import has_secret_name
from agentroom.engine.values.text import inert
from tests.support.secrets import KEY_LINES, PRIVATE_KEY

SECRET = [
    *(".env", "web/.env.local", ".env.production", "dev.env", ".ENV", ".envrc", "id_ed25519"),
    *("keys/id_rsa_work", "tls/server.key", "a.p12", ".netrc", ".aws/credentials", "secrets.yml"),
]
OTHERS = [
    *(".env.example", ".env.local.sample", "example.env", "id_ed25519.pub", "env.py", ".env.js"),
    *("secrets.py", "id_rsa_parser.py", ".env/bin/activate", "public.key", "docs/keys.md"),
]


def test_files_of_secrets_are_known_by_their_names():
    assert list(filter(has_secret_name, [*SECRET, *OTHERS])) == SECRET


@pytest.mark.parametrize(
    "text",
    [
        PRIVATE_KEY,
        PRIVATE_KEY.replace("\n", "\r\n"),
        PRIVATE_KEY.replace("\n", "\\n"),
        PRIVATE_KEY.replace("\n", " "),
        PRIVATE_KEY.replace("\n", '\\n" +\n    "'),
        PRIVATE_KEY.replace("\n", "\n+"),
        PRIVATE_KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\n\n", 1),
        "\nE       ".join(PRIVATE_KEY.split("\n")[:3]),
        "\n".join(PRIVATE_KEY.split("\n")[1:]).replace(KEY_LINES[-1], ""),
    ],
)
def test_a_private_key_is_redacted_in_any_dress_and_the_lines_keep_their_numbers(text):
    redacted = without((), f"before\n{text}\nafter")
    assert not any(line in redacted for line in KEY_LINES)
    assert (redacted[:7], redacted[-6:]) == ("before\n", "\nafter")
    assert redacted.count("\n") == text.count("\n") + 2


def test_code_that_only_names_a_keys_marks_stays_whole():
    code = 'HEAD = "-----BEGIN PRIVATE KEY-----"\nTHE_FOOTER = "-----END PRIVATE KEY-----"\nload(a)'
    code += '\n"-----BEGIN PRIVATE KEY-----" + keyBase64 + "-----END PRIVATE KEY-----"'
    assert without((), code) == code


def test_a_token_is_known_by_its_issuers_mark_and_a_password_of_words_only_whole():
    token = f"gh{'p'}_{'Ab1' * 12}"
    text = f"{token} ghp_{'x' * 36} test_password test_password_reset"
    expected = f"[redacted] ghp_{'x' * 36} [redacted] test_password_reset"
    assert without(["test_password"], text) == expected


@pytest.mark.parametrize(
    "live",
    [
        *("Closes #1", "fixes a/b#1", "GH-1", "Resolves https://example.com/a/b/issues/1", "@ann"),
        *("<!--", "<details>", "![a](b)", "[skip ci]", "[CI SKIP]", "skip-checks: true", "/merge"),
    ],
)
def test_words_that_act_on_a_forge_stay_text(live):
    assert live not in inert(live)
    assert inert(inert(live)) == inert(live)
    assert inert(live).replace("\u200b", "") == live


def test_other_words_are_left_as_they_are():
    text = "# Fix a < b in /src/a.py, for ann@example.com\n- [x] Use C# and [a link](b)!"
    assert inert(text) == text
