# Completion for drover, which works the candidates out itself.
# shellcheck shell=bash

_drover() {
    # COMP_WORDS is split at = and : too, so the words are taken from the line.
    local line=${COMP_LINE:0:COMP_POINT} words offers
    read -ra words <<<"$line"
    [[ $line != *' ' ]] || words+=('')

    COMPREPLY=()
    if ! offers=$("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null); then
        compopt -o default
    elif [[ $offers ]]; then
        mapfile -t COMPREPLY <<<"$offers"
        COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
        COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
    fi
}

complete -F _drover drover
