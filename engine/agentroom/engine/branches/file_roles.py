"""Tells by their names what a project's files are for: tests, the check's own, or generated."""

import re
from collections.abc import Callable, Iterable, Sequence
from posixpath import basename, commonprefix, dirname, splitext
from typing import NamedTuple

from agentroom.engine.values.proofs import bare_name

_TEST = re.compile(
    r"(?i:(^|/)((\w+[_-])?tests?|specs?|__(tests|snapshots|mocks|fixtures)__|fixtures|golden|e2e"
    r"|cypress|expected|test[_-]?(data|suite|cases|files|utils?|helpers?|support))/|^(testing|t)/"
    r"|(^|/)(tests?[_.-]|conftest\.|expected\.|test(utils?|helpers?|lib)\.)[^/]*$"
    r"|[_.-](tests?|spec|test-d|cy|e2e|approved|expected)\.\w+$|\.(snap|golden|bats|feature)$)"
    r"|[a-z](Tests?|Spec)\.\w+$|[a-z]Tests?/"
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
_SOURCE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|go|rs|rb|php|java|kt|swift|cs|exs?|sh|c|cc|cpp|h|hpp|zig"
    r"|bash|awk|lua|p[lm]|tcl|[rR]|jl|scala|clj|erl|hs|ml|dart|nim|vue|svelte)$"
)
_OF_CI = re.compile(
    r"(?i)^(\.?ci|\.(github|gitea|forgejo|gitlab|circleci|buildkite|semaphore|teamcity|tekton))/"
    r"|(^|/)(jenkinsfile|action\.ya?ml$|buildspec|cloudbuild|codemagic\.|bitrise\.|\.?appveyor"
    r"|\.?(azure|bitbucket)-pipelines|\.(gitlab-ci|travis|drone|cirrus|woodpecker|mergify))"
)
_PRIVATE = re.compile(r"(?i)(^|/)\.|setting|conf|secret|cred|key|token|passw|private|local|env")
_GENERATED_FOLDER = re.compile(r"(?i)(^|/)(_*(gen|generated)_*|[^/]*\.egg-info)/$")
_BUILT = re.compile(
    r"(^|/)(dist|build|_build|lib|out|target|esm|cjs|bin|obj|\.next|\.output)(/|$)"
    r"|\.(so|dylib|dll|pyd|node|wasm|o|a|class|jar)$"
)
_SCRIPT_FOLDERS = ("scripts", "script", "tools", "ci")
_DEPENDENCY_LIST = re.compile(
    r"(?i)([-.]lock\.\w+|\.lockb?|(requirements|constraints)[\w./-]*\.(txt|in)"
    r"|(^|/)(go\.(mod|sum|work)|gemfile|pipfile|environment\.ya?ml|npm-shrinkwrap\.json))$"
)
# Narrower than `_OF_TOOLS`: a proof that took code for a setting would test the old code.
_SETTING = re.compile(
    r"(?i)(^|/)(\.(?!git|editorconfig|vscode|idea|changeset|readthedocs|env\.(ex|sa)|\w*ignore)"
    r"|(\w*makefile|justfile|rakefile|gradlew|mvnw|cmakelists\.txt|noxfile\.py)$"
    r"|[^/]*\.(mk|cmake|gradle|kts|\w+proj|sln|runsettings|pth)$"
    r"|(tox|mypy|ruff|setup|pyproject|cargo|bunfig|hatch|pyrightconfig|biome|deno|package|composer"
    r"|turbo|nx|lerna|pnpm-workspace|pom|mix|taskfile|[tj]sconfig[^/]*)"
    r"\.(toml|ini|cfg|jsonc?|ya?ml|xml|exs)$"
    r"|(jest|vitest|vite|karma|mocha|ava|babel|eslint|playwright|cypress|phpunit|pytest)"
    r"\.(conf|setup|workspace|opts|xml|ini|toml)[^/]*$|((site|user)customize|conftest)[./])"
    # A new module of such a name would take the runner's place.
    r"|^(setup\.py$|[^/]*\.config\.\w+$|(_?pytest|unittest|node_modules)[./])"
)
# A line that speaks of tests, with the recipe below it if it is a Makefile's.
_ABOUT_TESTS = re.compile(r"(?im)^.*(?:test|check|lint|verif|\bci\b).*(?:\n\t.*)*")
_NAMED_AS_A_CHECK = re.compile(
    r"(?i)(^|[/_.-])(run|self|unit)?(tests?|specs?|checks?|lint|verify|smoke|ci)([/_.-]|$)"
)
_ASSERTS = re.compile(r"(?m)^(?![ \t]*/?[/*])[^#\n]*?(assert|expect\(|raises\()")
_NAMED_AS_A_HELPER = re.compile(r"(?i)assert|expect|matcher|harness|mock|fake|stub|fixture|cases")
_DOCTEST = r"^[ \t]*>>> .*(?:\n[ \t]*\S.*)*"
# The first line of a test as it stands in a file of tests, and of one that is kept beside its code.
_TEST_START = (
    r"""(?:(?:async )?def test_|class \w+\([\w.]*TestCase\)|(?:test|it|describe)\(["'`])"""
)
_INLINE_START = r"""#\[(?:cfg\(test\)|test)\](?:\s*#\[.*)*\s*|test "|if \(import\.meta\.vitest"""
_TESTS_INSIDE = re.compile(
    rf"(?m){_DOCTEST}|^[ \t]*//[/!] ```.*\n(?:[ \t]*//[/!](?! ```).*\n)*.*"
    rf"|^([ \t]*)(?:^{_TEST_START}|{_INLINE_START}).*(?:\n+\1[ \t}})].*)*"
)
_SILENCING = re.compile(
    r"(?m)[.@](skip\w*|Skip\w*|xfail|expectedFailure|Disabled|Ignore|only|todo|fails)\b|\bxit\("
    r"|#\[ignore|collect_ignore|--(deselect|ignore|exclude)|\|\| *(true|:)|\bskip(Tests?|:)"
    r"|^\+?\s*(return|exit 0|pass);?\s*(#.*|//.*)?$|\bassert True\b|\{ *return\b|^\t@?-"
)


class OwnFiles(NamedTuple):
    """What a check has besides the tests that are known by their names."""

    # The scripts that it runs, those of them that may as well be the project's own programs, and
    # the settings that its commands name.
    scripts: set[str]
    ambiguous: set[str]
    named: set[str]
    runs_doctests: bool

    def is_setting(self, path: str) -> bool:
        return path in self.named or bool(_SETTING.search(path))


def is_test_file(path: str) -> bool:
    return bool(_TEST.search(path))


def is_source_file(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_ci_file(path: str) -> bool:
    return bool(_OF_CI.search(path))


def is_document(path: str) -> bool:
    return path.endswith((".md", ".rst", ".txt"))


def is_for_people(path: str) -> bool:
    return bool(_FOR_PEOPLE.search(path))


def is_data_file(path: str) -> bool:
    return not (_SOURCE.search(path) or _PRODUCT.search(path) or _FOR_PEOPLE.search(path))


def lists_dependencies(path: str) -> bool:
    return bool(_DEPENDENCY_LIST.search(path)) and not is_test_file(path)


def may_hold_tests(path: str, *, has_doctests: bool) -> bool:
    """Says whether tests that a check runs may stand inside that file, which is no test file."""
    return has_doctests if is_document(path) else is_source_file(path)


def tests_in(text: str, *, has_doctests: bool) -> list[str]:
    """Returns the tests inside a source file or a document."""
    found = [match[0] for match in _TESTS_INSIDE.finditer(text)]
    return [each for each in found if has_doctests or not each.lstrip().startswith(">>>")]


def changes_only_tests(path: str, old: str, new: str) -> bool:
    """Says whether the change of a source file that holds tests leaves all of its code alone."""
    is_of_tests = re.search(rf"(?m)^{_TEST_START}", old or new) and _ASSERTS.search(old or new)
    if is_of_tests and re.search(r"(?i)test|spec|check", path):
        return True
    return _TESTS_INSIDE.sub("", old).split() == _TESTS_INSIDE.sub("", new).split()


def may_help_tests(path: str, text: str) -> bool:
    """Says whether a source file looks like a helper of tests: by its name, or it only asserts."""
    has_results = re.search(r"\breturn +\S|\byield\b|print|\b(self|this)\.\w+ =", text)
    return bool(_NAMED_AS_A_HELPER.search(path) or (_ASSERTS.search(text) and not has_results))


def mentions(path: str) -> list[list[str]]:
    """Returns the ways in which another file may refer to this one, the most exact first."""
    *folders, name = path.split("/")
    stem, ending = splitext(name)
    if is_source_file(path):
        return [[folders[-1] if folders and stem in ("__init__", "index") else stem]]
    by_folder = [[f"{folder}{end}" for end in "/\"'"] for folder in reversed(folders)]
    return [[name], *by_folder, *[[f"*{ending}"]] * bool(ending)]


def may_silence_a_test(text: str) -> bool:
    return bool(_SILENCING.search(text))


def silences(patch: str, tests: Sequence[str]) -> bool:
    """Says whether a patch to tests may skip or delete those, rather than correct them."""
    added, removed = (
        "\n".join(re.findall(rf"(?m)^{sign}(?!{sign}{sign} )(.*)", patch)) for sign in ("[+]", "-")
    )
    is_gone = any(name in removed and name not in added for name in map(bare_name, tests))
    asserts_less = len(_ASSERTS.findall(added)) < len(_ASSERTS.findall(removed))
    return is_gone or asserts_less or not added or may_silence_a_test(added)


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
    if any(is_source_file(path) and not is_test_file(path) for path in set(paths) - own):
        return own
    # With no other code, the scripts that are not named as a check's are the product.
    return {path for path in own if path not in scripts or _OF_CHECKS.search(path)}


def own_files(paths: Sequence[str], command: str, read: Callable[[str], str]) -> OwnFiles:
    """Follows a check's command through the project's Makefiles, packages and scripts."""
    settings = [p for p in paths if _SETTING.search(p) and p.count("/") < 3 and p[0] != "."][:50]
    texts = [read(path).replace('",', '",\n') for path in settings]
    unread = [command, *(found for text in texts for found in _ABOUT_TESTS.findall(text))]
    words, scripts, ambiguous = set[str](), set[str](), set[str]()
    while unread:
        words.update(re.findall(r"[\w./-]*\w", script := unread.pop()))
        for path in sorted(_run_by(script, paths) - scripts):
            is_entry = script == command and not _PRODUCT.search(path)
            if is_entry or _NAMED_AS_A_CHECK.search(path):
                scripts.add(path)
                unread += [] if _PRODUCT.search(path) or is_test_file(path) else [read(path)]
            elif dirname(path) in _SCRIPT_FOLDERS or _ASSERTS.search(read(path)):
                ambiguous.add(path)
    names = set(map(basename, words))
    named = {p for p in paths if p.endswith((".ini", ".cfg", ".toml")) and basename(p) in names}
    has_doctests = any(re.search("--doctest|-m doctest", text) for text in [command, *texts])
    return OwnFiles(scripts, ambiguous, named, has_doctests)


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
    """Returns the files that a script may run. Of several with one name, the folders decide."""
    words = set(_RUN.findall(script))
    names, found = set(map(basename, words)), set[str]()
    named = [path for path in paths if basename(path) in names]
    for word in words:
        shared = {p: len(commonprefix([p.split("/")[::-1], word.split("/")[::-1]])) for p in named}
        most = max([1, *shared.values()])
        found.update(path for path in named if shared[path] == most)
    return found
