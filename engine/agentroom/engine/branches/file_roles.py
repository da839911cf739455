"""Tells by their names what a project's files are for: tests, the check's own, or generated."""

import re
from collections.abc import Callable, Iterable, Sequence
from posixpath import basename, dirname, splitext

_TEST = re.compile(
    r"(?i:(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_|conftest\.|tests?\.)[^/]*$"
    r"|[_.-](tests?|spec)\.\w+$)|[a-z](Tests?|Spec)\.\w+$"
)
# The files that decide how a project is installed, built and tested.
_OF_TOOLS = re.compile(
    r"(?i)(^|/)(\.|[^/]*(makefile|justfile|taskfile|rakefile|gemfile|pipfile|dockerfile)[^/]*$"
    r"|[^/]*([-.]lock\.\w+|\.(lockb?|toml|ini|cfg|mk|cmake|gradle|kts|\w+proj|sln))$"
    r"|([^/]*\.config|[tj]sconfig[^/]*|(docker-)?compose[^/]*|pnpm-workspace|package|composer"
    r"|deno|turbo|nx|lerna|setup|noxfile|requirements[^/]*|cmakelists|pom|phpunit|mix|go)\.\w+$"
    r"|(gradlew|mvnw)$)"
)
_RUNS_SCRIPTS = re.compile(r"(?i)(^|/)(\w*makefile|justfile|package\.json|[^/]*\.(mk|sh|bash))$")
# A file that is run: one at the start of a command, or after a shell or an interpreter.
_RUN = re.compile(
    r"""(?mx)
    (?: ^ | [;&|("'] | \b(?:(?:ba|z|da)?sh|source|exec|run|python[\d.]*|node|ruby|perl)\s )
    [\s@'"-]* (?:\w+=\S*\s+)* (?=([\w./$(){}-]*\w))"""
)
# A project's own program is what a check tests, even if the check runs it.
_PRODUCT = re.compile(r"(^|/)bin/[^/]*$|\.(py|[cm]?[jt]s|rb|php|pl)$")
_OF_CHECKS = re.compile(r"(?i)test|spec|check|lint|verif|valid|\bci\b|run|manage|build|script|tool")
_FOR_PEOPLE = re.compile(
    r"(?i)(^|/)(readme|licen[sc]e|copying|notice|authors|changelog)[^/]*$|\.(md|rst|png|jpe?g|svg)$"
)
_SOURCE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|exs?|sh|c|cc|cpp|h|hpp)$")
_PRIVATE = re.compile(r"(?i)(^|/)\.|setting|conf|secret|cred|key|token|passw|private|local|env")
_GENERATED_FOLDER = re.compile(r"(?i)(^|/)(_*(gen|generated)_*|[^/]*\.egg-info)/$")
_BUILT = re.compile(
    r"(^|/)(dist|build|_build|lib|out|target|esm|cjs|bin|obj|\.next|\.output)(/|$)"
    r"|\.(so|dylib|dll|pyd|node|wasm|o|a|class|jar)$"
)
_SCRIPT_FOLDERS = ("scripts", "script", "tools", "ci")


def is_test_file(path: str) -> bool:
    return bool(_TEST.search(path))


def is_source_file(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_build_output(ignored: str) -> bool:
    """Says whether it looks built from the project's code, whose place a copy would take."""
    return bool(_BUILT.search(ignored)) and "node_modules" not in ignored.split("/")


def files_of_check(paths: Sequence[str], command: str, read: Callable[[str], str]) -> set[str]:
    """Returns those of a project's files that decide what the check runs.

    They are the tools' settings, the files that the command runs, and the scripts that those run.
    """
    own = set(filter(_OF_TOOLS.search, paths))
    own |= _run_by(
        command, [path for path in paths if _OF_CHECKS.search(path) or not _PRODUCT.search(path)]
    )
    scripts = [p for p in paths if p.endswith((".sh", ".bash")) or dirname(p) in _SCRIPT_FOLDERS]
    unread = list(filter(_RUNS_SCRIPTS.search, own))
    while unread:
        found = _run_by(read(unread.pop()), scripts) - own
        own |= found
        unread += filter(_RUNS_SCRIPTS.search, found)
    return own


def code_among(paths: Sequence[str], own: set[str]) -> list[str]:
    """Returns the files that a check is there to test. Empty if all of them are only documents."""
    rest = [path for path in paths if path not in own and not is_test_file(path)]
    return [] if all(map(_FOR_PEOPLE.search, rest)) else rest


def generated_among(ignored: Iterable[str], tracked: Sequence[str]) -> list[str]:
    """Returns those of the ignored entries that look like generated source, and hold no settings.

    A file that is compiled from a tracked one is left out: its copy would be tested in its place.
    """
    stems = {splitext(path)[0] for path in tracked if _SOURCE.search(path) and path[-1] != "i"}
    return [
        path.rstrip("/")
        for path in ignored
        if not is_build_output(path)
        if not _PRIVATE.search(basename(path.rstrip("/"))) or path.endswith(".egg-info/")
        if _GENERATED_FOLDER.search(path)
        or (_SOURCE.search(path) and splitext(path)[0] not in stems)
    ]


def _run_by(script: str, paths: Iterable[str]) -> set[str]:
    names = set(map(basename, _RUN.findall(script)))
    return {path for path in paths if basename(path) in names}
