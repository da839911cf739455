"""`completion`. Each script only hands the line to `agentroom __complete`, so none goes stale."""

from agentroom.cli.invocation import Invocation
from agentroom.cli.output import show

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


def script(call: Invocation) -> int:
    show({"bash": _BASH, "zsh": _ZSH, "fish": _FISH}[call.args.shell])
    return 0
