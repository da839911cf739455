import pytest

from agentroom.engine.config.schema import Config
from agentroom.engine.config.secrets import output_without, secrets_in

LONG = "0f1e2d3c4b5a69788796"


@pytest.mark.parametrize(
    ("name", "value", "secrets"),
    [
        *((name, LONG, {LONG}) for name in ("SECRET_KEY_BASE", "AZURE_OPENAI_KEY", "GITHUB_PAT")),
        *((name, "pa55w0rd", {"pa55w0rd"}) for name in ("PGPASSWORD", "MYSQL_PWD", "SMTP_PASS")),
        ("DATABASE_URL", "postgres://a:p%40ss-1234@db/x", {"p%40ss-1234", "p@ss-1234"}),
        ("DATABASE_URL", "postgres://a:Zm9v/YmFy+c2@db/x", {"Zm9v/YmFy+c2"}),
        ("REMOTE", f"https://{LONG}@example.com?api_key={LONG}0", {LONG, f"{LONG}0"}),
        ("AUTH_SERVER", "http://localhost:8080/@a", set()),
        ("CONNECTION", "Server=db;Password=pa55w0rd;", {"pa55w0rd"}),
        ("SLACK_WEBHOOK_URL", f"https://example.com/services/{LONG}", {LONG}),
        *((name, LONG, set()) for name in ("OLDPWD", "SSH_AUTH_SOCK", "KEY_ID", "TOKEN_FILE")),
        *((name, LONG, set()) for name in ("STRIPE_PUBLISHABLE_KEY", "MONKEY", "GIT_AUTHOR_DATE")),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__, set()),
        ("DB_PASSWORD", "postgres", set()),
    ],
)
def test_a_secret_is_known_by_its_variable_also_in_a_dotenv_file(tmp_path, name, value, secrets):
    config = Config(str(tmp_path), "", {})
    assert secrets_in({name: value}, config) == secrets
    for line in (f"{name}={value} # Mine\n", f'\ufeffexport {name} = "{value}"\r\n'):
        (tmp_path / "apps/web").mkdir(parents=True, exist_ok=True)
        (tmp_path / "apps/web/.env.local").write_text(line)
        assert secrets_in({}, config) == secrets


def test_an_output_loses_what_it_shows_as_a_secret():
    shown = "DB_PASSWORD={0} {{'A_TOKEN': '{0}'}} postgres://postgres:{0}@db A_KEY = key()\nHOME=/h"
    assert output_without((), shown.format("postgres")) == shown.format("[redacted]")
