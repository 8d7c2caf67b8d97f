#compdef deepcode
_deepcode() {
    local -a found
    found=(${(f)"$(command deepcode completion zsh -- "${(@)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    if (( $#found )); then
        _describe deepcode found
    else
        _files
    fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _deepcode "$@"
else
    compdef _deepcode deepcode
fi
