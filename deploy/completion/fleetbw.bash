# shellcheck shell=bash
# Completion for fleetbw and fleetbw-agent, which list their own commands and options.

_fleetbw() {
    local command=("${1/#\~\//$HOME/}") current=$2 previous=$3 table word placeholder
    table=$(FLEETBW_HELP=words "${command[@]}" --help 2>/dev/null) || return
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word != -* && $'\n'$table == *$'\n'"$word"$'\t'* ]] || break
        command+=("$word")
        table=$(FLEETBW_HELP=words "${command[@]}" --help 2>/dev/null) || return
    done

    COMPREPLY=()
    while IFS=$'\t' read -r word placeholder _; do
        if [[ $word == "$previous" && $placeholder != - ]]; then
            COMPREPLY=()
            [[ $placeholder != FILE ]] || compopt -o default
            [[ $placeholder != DIR ]] || compopt -o dirnames
            return
        fi
        # Options are offered only once a dash has been typed.
        if [[ $word == "$current"* && ($word != -* || ($current == -* && $word == --*)) ]]; then
            COMPREPLY+=("$word")
        fi
    done <<<"$table"
    [[ $table != -* ]] || compopt -o default
}

complete -F _fleetbw fleetbw fleetbw-agent
