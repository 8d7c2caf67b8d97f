_deepcode() {
    local line words
    # Not COMP_WORDS, which is also split at = and :.
    read -r -a words <<< "${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
    COMPREPLY=()
    while IFS= read -r line; do
        COMPREPLY+=("$line")
    done < <(command deepcode completion bash -- "${words[@]}" 2>/dev/null)
}
complete -o default -F _deepcode deepcode
