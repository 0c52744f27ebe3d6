#compdef drover
# Completion for drover, which works the candidates out itself.

local answer
if ! answer=$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
    _files
    return
fi

local -a offers=(${(f)answer})
offers=("${(@)${(@)offers//:/\\:}/$'\t'/:}")
_describe drover offers
