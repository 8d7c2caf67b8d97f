function __deepcode_complete
    set -l start (commandline -ct)
    set -l found (command deepcode completion fish -- (commandline -opc) "$start" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$start"
    end
end
complete --command deepcode --no-files --arguments '(__deepcode_complete)'
