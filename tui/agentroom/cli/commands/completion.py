"""`completion`. Each script only hands the line to `agentroom __complete`, so none goes stale."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import StrEnum
from itertools import dropwhile
from typing import NamedTuple

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show, show_answer
from agentroom.cli.parser import next_words
from agentroom.cli.table import COMMANDS, GROUPS, ROOM_FLAGS, VERSION, Argument
from agentroom.engine.config.loader import load_config
from agentroom.engine.config.places import find_places
from agentroom.engine.config.schema import Config
from agentroom.engine.setup.connect import CLIS
from agentroom.engine.store import mailboxes
from agentroom.engine.store.room import peek
from agentroom.engine.values.errors import AgentroomError
from agentroom.engine.values.members import EVERYONE, Member, Role, name_problem

_BASH = r"""# In ~/.bashrc: eval "$(agentroom completion bash)"
_agentroom() {
    local kind prefix word summary
    COMPREPLY=()
    {
        read -r kind prefix
        # Bash replaces only what follows the last of its word breaks.
        [[ $COMP_WORDBREAKS == *=* ]] && prefix=
        while IFS=$'\t' read -r word summary; do
            COMPREPLY+=("$prefix$word")
        done
    } < <(command agentroom __complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
    case $kind in
        files) compopt -o default 2>/dev/null || _agentroom_generate -f "$2" ;;
        folders) compopt -o dirnames 2>/dev/null || _agentroom_generate -d "$2" ;;
        commands) _agentroom_generate -c "$2" ;;
        beginnings) compopt -o nospace 2>/dev/null ;;
    esac
    return 0
}
_agentroom_generate() {
    local word
    while IFS= read -r word; do
        printf -v word %q "$word"
        COMPREPLY+=("$word")
    done < <(compgen "$1" -- "$2")
}
complete -F _agentroom agentroom"""

_ZSH = r"""#compdef agentroom
# In ~/.zshrc, after compinit: eval "$(agentroom completion zsh)"
_agentroom() {
    local typed="${words[1,CURRENT-1]} $PREFIX"
    local -a lines=(${(f)"$(command agentroom __complete "$typed" 2>/dev/null)"})
    local -a head=(${=lines[1]}) offers=("${(@)lines[2,-1]}")
    offers=("${(@)${(@)offers//:/\\:}/$'\t'/:}")
    [[ -n $head[2] ]] && compset -P 1 '*='
    case $head[1] in
        files) _files ;;
        folders) _files -/ ;;
        commands) _command_names -e ;;
        beginnings) _describe agentroom offers -S '' ;;
        words) _describe agentroom offers ;;
    esac
}
if [[ $funcstack[1] == _agentroom ]]; then
    _agentroom "$@"
else
    compdef _agentroom agentroom
fi"""

_FISH = r"""# In ~/.config/fish/config.fish: agentroom completion fish | source
function __agentroom_complete
    set -l typed (commandline -cp | string collect)
    set -l lines (command agentroom __complete "$typed" 2>/dev/null)
    set -q lines[1]; or return
    set -l head (string split ' ' -- $lines[1])
    set -e lines[1]
    set -l token (commandline -ct | string sub -s (math (string length -- "$head[2]") + 1))
    switch $head[1]
        case files
            set lines (__fish_complete_path "$token")
        case folders
            set lines (__fish_complete_directories "$token")
        case commands
            set lines (__fish_complete_command)
    end
    for line in $lines
        printf '%s%s\n' "$head[2]" $line
    end
end
complete -c agentroom -f -a '(__agentroom_complete)'"""

_HELP = Argument("--help", {"help": "show the help", "action": "store_true"})
_PATHS = {"FILE": "files", "PATH": "files", "DIR": "folders"}
_NAMES_AGENTS = ("AGENT", "AGENTS", "AGENT:TEXT")
# Whose name an argument takes, by its `dest`.
_ROLES = {
    "to": (Role.AGENT, Role.HUMAN, Role.GUEST),
    "sender": (Role.AGENT, Role.HUMAN, Role.GUEST),
    "member": (Role.HUMAN, Role.GUEST),
}


def script(call: Invocation) -> int:
    show({"bash": _BASH, "zsh": _ZSH, "fish": _FISH}[call.args.shell])
    return 0


class OfferKind(StrEnum):
    WORDS = "words"
    # Words that go on, so that no space should follow.
    BEGINNINGS = "beginnings"
    # The shell finds these itself.
    FILES = "files"
    FOLDERS = "folders"
    COMMANDS = "commands"


class Offer(NamedTuple):
    kind: OfferKind
    # Each with its summary.
    words: Mapping[str, str] = {}
    # What stays in front of each, as in "--from=".
    prefix: str = ""

    def beginning(self, typed: str) -> "Offer":
        return self._replace(words={w: s for w, s in self.words.items() if w.startswith(typed)})


def complete(call: Invocation) -> int:
    """Prints the kind and the prefix, then a word and its summary a line."""
    offer = offer_for(call.args.line)
    lines = (f"{word}\t{summary}".rstrip() for word, summary in offer.words.items())
    show_answer("\n".join([f"{offer.kind} {offer.prefix}".rstrip(), *lines]))
    return 0


def offer_for(text: str) -> Offer:
    """`text` is the line up to the cursor."""
    *words, typed = _split(text)
    line = _CommandLine()
    for word in list(dropwhile(re.compile(r"\w+=").match, words))[1:]:
        line.read(word)
    if line.is_lost:
        return Offer(OfferKind.WORDS)
    if line.awaiting:
        return _values(line.awaiting, line, typed)
    if line.after_dashes is not None and line.takes_command:
        return Offer(OfferKind.FILES if line.after_dashes else OfferKind.COMMANDS)
    if typed.startswith("-") and line.after_dashes is None:
        name, equals, value = typed.partition("=")
        if equals and name in line.flags:
            return _values(line.flags[name], line, value)._replace(prefix=f"{name}=")
        summaries = {name: flag.options["help"] for name, flag in line.flags.items()}
        return Offer(OfferKind.WORDS, summaries).beginning(typed)
    if line.name not in COMMANDS:
        return Offer(OfferKind.WORDS, next_words(line.name)).beginning(typed)
    return _values(line.positionals[0], line, typed) if line.positionals else Offer(OfferKind.WORDS)


def _split(text: str) -> list[str]:
    """Splits a line into words. The last is being typed, so it may be empty or inside quotes."""
    for closing in ("", '"', "'"):
        with suppress(ValueError):
            *words, typed = shlex.split(f"{text}\0{closing}")
            return [*words, typed.removesuffix("\0")]
    return [""]


class _CommandLine:
    """A command line, as far as it has been read."""

    def __init__(self) -> None:
        self.name = ""
        self.flags = {flag.name: flag for flag in (*ROOM_FLAGS, _HELP, VERSION)}
        self.positionals: list[Argument] = []
        self.takes_command = False
        # The flag whose value comes next.
        self.awaiting: Argument | None = None
        self.after_dashes: int | None = None
        self.is_lost = False
        self.values: dict[str, str] = {}

    def read(self, word: str) -> None:
        if self.awaiting:
            self.values[self.awaiting.name], self.awaiting = word, None
        elif self.after_dashes is not None:
            self.after_dashes += 1
            del self.positionals[:1]
        elif word == "--":
            self.after_dashes = 0
        elif word.startswith("-") and " " not in word.partition("=")[0]:
            self._read_flag(word)
        elif self.name in COMMANDS:
            del self.positionals[:1]
        elif self.name or word != "help":
            self._read_name(word)

    def _read_flag(self, word: str) -> None:
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if value:
            self.values[name] = value
        elif (flag := self.flags.get(name)) and flag.options.get("action") != "store_true":
            self.awaiting = flag

    def _read_name(self, word: str) -> None:
        self.name = f"{self.name} {word}".strip()
        self.flags.pop(VERSION.name, None)
        if command := COMMANDS.get(self.name):
            self.flags |= {each.name: each for each in command.arguments if each.name[0] == "-"}
            self.positionals = [each for each in command.arguments if each.name[0] != "-"]
            self.takes_command = command.takes_command
        elif self.name not in GROUPS:
            self.is_lost = True

    def path(self, flag: str) -> str | None:
        value = self.values.get(flag)
        return value and os.path.expanduser(os.path.expandvars(value))


def _values(argument: Argument, line: _CommandLine, typed: str) -> Offer:
    metavar = argument.options.get("metavar", "")
    if metavar in _PATHS:
        return Offer(OfferKind(_PATHS[metavar]))
    words = dict.fromkeys(argument.options.get("choices", ()), "")
    with suppress(AgentroomError):
        words = words or _names(argument, line)
    if metavar == "AGENT:TEXT":
        return Offer(OfferKind.BEGINNINGS, {f"{name}:": "" for name in words}).beginning(typed)
    if metavar == "AGENTS":
        listed = typed[: typed.rfind(",") + 1]
        return Offer(OfferKind.BEGINNINGS, {listed + name: "" for name in words}).beginning(typed)
    return Offer(OfferKind.WORDS, words).beginning(typed)


def _names(argument: Argument, line: _CommandLine) -> dict[str, str]:
    def config() -> Config:
        return load_config(find_places(line.path("-C"), line.path("--config")))

    dest = argument.options.get("dest", argument.name)
    if argument.options.get("metavar") in _NAMES_AGENTS:
        return {agent.name: agent.kind for agent in config().agents.values()}
    if dest == "gate":
        return {gate.name: gate.schedule for gate in config().gates.values()}
    if dest == "cli":
        return dict.fromkeys(CLIS, "")
    if dest not in _ROLES:
        return {}
    members = (each for each in _members(config()) if each.role in _ROLES[dest])
    everyone = {EVERYONE: "every other agent"} if dest == "to" else {}
    return {each.name: each.role for each in members if not name_problem(each.name)} | everyone


def _members(config: Config) -> Iterable[Member]:
    with suppress(AgentroomError):
        if roster := peek(config.db, lambda tx: mailboxes.roster(tx, config)):
            return roster.members
    return config.members
