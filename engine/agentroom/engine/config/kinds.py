"""The kinds of agent and the well-known servers: all that is known of a vendor outside `agents`."""

from enum import Enum, auto
from typing import NamedTuple

from agentroom.engine.config.schema import Access, AgentConfig


class Family(Enum):
    """Kinds of one family take the same keys."""

    COMMAND = auto()
    VENDOR_CLI = auto()
    HTTP = auto()


class AllowRule(Enum):
    """How narrowly a CLI can be told which shell commands to allow."""

    # A whole line, exactly.
    LINE = auto()
    # Exactly, but each command of a line by itself.
    COMMAND = auto()
    # The same, with no way to write a plain "*" or "?".
    PATTERN = auto()
    # Only the start of a command, even with no " *".
    PREFIX = auto()
    # Only a program, or a subcommand of git or gh.
    PROGRAM = auto()
    # Its sandbox decides.
    NONE = auto()


class Sandbox(Enum):
    """When a CLI with `edit` access confines the commands that it runs."""

    NEVER = auto()
    ALWAYS = auto()
    # In a worktree, if the machine supports it. What `allow` names runs outside of it.
    ON_REQUEST = auto()


class AgentKind(NamedTuple):
    family: Family
    # For a vendor's CLI, whose program has the kind's name:
    vendor: str = ""
    npm_package: str = ""
    login_command: str = ""
    # The words before a session's id that open it interactively.
    resume_words: tuple[str, ...] = ()
    # Exported, these can make it bill an API key and not the user's plan.
    billing_variables: tuple[str, ...] = ()
    reports_dollars: bool = False
    reports_allowance: bool = False
    # Whether it tells of each model call only in a file, which another machine would keep.
    logs_calls_in_a_file: bool = False
    # Whether it tells of a tool call only once that has ended.
    tells_late: bool = False
    # It may do anything, unless a variable says otherwise.
    limited_by_variable: bool = False
    # For a user who exports none of its keys.
    login_note: str = ""
    # Whether it can ask before a tool call, and wait for the answer.
    can_ask: bool = False
    allow_rule: AllowRule = AllowRule.LINE
    # In place of that on another machine, which no file of ours reaches.
    remote_allow_rule: AllowRule | None = None
    # False where only its own good will keeps it to its `access`.
    obeys_access: bool = True
    sandbox: Sandbox = Sandbox.NEVER


# The CLIs' own tools, in lower case. A shell that is named so runs outside a sandbox.
UNCONFINED_SHELL = "unsandboxed shell"
SHELL_TOOLS = {"bash", "shell", "run_shell_command", UNCONFINED_SHELL}
WRITING_TOOLS = {"write", "edit", "notebookedit", "write_file", "replace", "create", "apply_patch"}
# These change no file of the user's.
READING_TOOLS = {
    *("read", "read_file", "read_many_files", "view", "list", "list_directory", "glob", "grep"),
    *("grep_search", "rg", "webfetch", "web_fetch", "websearch", "web_search", "google_web_search"),
    *("todowrite", "write_todos", "update_todo", "update_topic", "report_intent", "read_bash"),
    *("taskcreate", "taskupdate", "tasklist", "taskget", "taskoutput", "toolsearch"),
}

GEMINI_LOGINS = (
    "Since June 2026, Gemini CLI serves no individual's Google login. An API key in "
    "GEMINI_API_KEY still works, as do Vertex AI and Code Assist Standard or Enterprise."
)

# Each kind is run by the module of its name in agentroom.engine.agents.
KINDS = {
    "claude": AgentKind(
        Family.VENDOR_CLI,
        "anthropic",
        "@anthropic-ai/claude-code",
        "claude auth login",
        ("--resume",),
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        reports_dollars=True,
        reports_allowance=True,
        can_ask=True,
        sandbox=Sandbox.ON_REQUEST,
    ),
    "codex": AgentKind(
        Family.VENDOR_CLI,
        "openai",
        "@openai/codex",
        "codex login",
        ("resume",),
        ("CODEX_API_KEY", "OPENAI_API_KEY"),
        reports_allowance=True,
        logs_calls_in_a_file=True,
        allow_rule=AllowRule.NONE,
        sandbox=Sandbox.ALWAYS,
    ),
    "gemini": AgentKind(
        Family.VENDOR_CLI,
        "google",
        "@google/gemini-cli",
        "gemini",
        ("--resume",),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        logs_calls_in_a_file=True,
        login_note=GEMINI_LOGINS,
        allow_rule=AllowRule.COMMAND,
        remote_allow_rule=AllowRule.PREFIX,
    ),
    "copilot": AgentKind(
        Family.VENDOR_CLI,
        "github",
        "@github/copilot",
        "copilot login",
        ("--resume",),
        ("COPILOT_PROVIDER_API_KEY",),
        logs_calls_in_a_file=True,
        remote_allow_rule=AllowRule.PROGRAM,
    ),
    "opencode": AgentKind(
        Family.VENDOR_CLI,
        "",
        "opencode-ai",
        "opencode auth login",
        ("--session",),
        ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"),
        tells_late=True,
        limited_by_variable=True,
        allow_rule=AllowRule.PATTERN,
    ),
    "openai": AgentKind(Family.HTTP),
    "anthropic": AgentKind(Family.HTTP),
    "command": AgentKind(Family.COMMAND, obeys_access=False),
    "acp": AgentKind(Family.VENDOR_CLI, can_ask=True, obeys_access=False),
}
# The programs of the protocol's registry that `init` looks for, and the words that start each.
ACP_PROGRAMS = {
    "auggie": ["--acp"],
    "cagent": ["acp"],
    "code-assistant": ["acp"],
    "droid": ["exec", "--output-format", "acp"],
    "goose": ["acp"],
    "junie": ["--acp=true"],
    "kimi": ["acp"],
    "qodercli": ["--acp"],
    "qwen": ["--acp"],
    "stakpak": ["acp"],
    "vibe-acp": [],
}


class Preset(NamedTuple):
    kind: str
    base_url: str
    vendor: str = ""
    api_key_env: str = ""
    # What `init` writes. A local server is asked what it has.
    first_model: str = ""


# What `base_url` may say in place of an address.
PRESETS = {
    "anthropic": Preset(
        "anthropic",
        "https://api.anthropic.com/v1",
        "anthropic",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5-5",
    ),
    "openai": Preset(
        "openai", "https://api.openai.com/v1", "openai", "OPENAI_API_KEY", "gpt-5.6-terra"
    ),
    "gemini": Preset(
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "google",
        "GEMINI_API_KEY",
        "gemini-flash-latest",
    ),
    "openrouter": Preset(
        "openai", "https://openrouter.ai/api/v1", "", "OPENROUTER_API_KEY", "openrouter/auto"
    ),
    "ollama": Preset("openai", "http://127.0.0.1:11434/v1"),
    "llama.cpp": Preset("openai", "http://127.0.0.1:8080/v1"),
}


ANTHROPIC_VERSION = "2023-06-01"


def runs_a_program(agent: AgentConfig) -> bool:
    return KINDS[agent.kind].family is not Family.HTTP


def may_write(agent: AgentConfig) -> bool:
    return runs_a_program(agent) and not (agent.only_reads and KINDS[agent.kind].obeys_access)


def http_headers(agent: AgentConfig, key: str | None) -> dict[str, str]:
    if agent.kind == "anthropic":
        # The older version, which gateways know too. Nothing that we send differs in the newer.
        return {"anthropic-version": ANTHROPIC_VERSION, **({"x-api-key": key} if key else {})}
    if not key:
        return {}
    # Azure's dated API takes the key in a header of its own.
    azure = {"api-key": key} if "api-version=" in agent.base_url else {}
    return {"authorization": f"Bearer {key}", **azure}


def install_advice(agent: AgentConfig) -> str:
    package = KINDS[agent.kind].npm_package
    how = f" (npm install -g {package})" if package else ""
    return f"Install it{how}, or correct agents.{agent.name}.command."


def access_problem(agent: AgentConfig, variables_reach_it: bool) -> str | None:
    if (
        variables_reach_it
        or agent.access is Access.FULL
        or not KINDS[agent.kind].limited_by_variable
    ):
        return None
    return (
        f"Its access level cannot be passed on. End agents.{agent.name}.command with the word "
        f'"{agent.kind}", or set access = "full".'
    )
