#compdef @package@
# The program lists its own commands and options.

local -a command=(${(Q)~words[1]}) table commands specs fields
local line action

while true; do
    table=(${(f)"$(FLEETBW_HELP=words $command --help 2>/dev/null)"})
    commands=(${${table:#-*}/$'\t-\t'/:})
    (($#commands && CURRENT > 2)) || break
    ((${commands[(I)${(b)words[2]}:*]})) || return 1
    command+=($words[2])
    shift words
    ((CURRENT--))
done

if (($#commands)) && [[ $PREFIX != -* ]]; then
    _describe command commands
    return
fi
for line in ${(M)table:#-*}; do
    fields=("${(@ps:\t:)line}")
    case $fields[2] in
    -) action= ;;
    FILE) action=':FILE:_files' ;;
    DIR) action=':DIR:_files -/' ;;
    *) action=":${fields[2]//:/\\:}: " ;;
    esac
    specs+=("*${fields[1]}[${fields[3]//(#m)[\[\]\\]/\\$MATCH}]$action")
done
_arguments : $specs '*:file:_files'
