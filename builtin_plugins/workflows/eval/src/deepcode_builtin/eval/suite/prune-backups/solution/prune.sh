#!/bin/sh
# Usage: prune.sh [-n] FOLDER KEEP
# Deletes all but the KEEP latest NAME-YYYYMMDD.tar.gz of each NAME. With -n, only prints them.

dry=
if [ "$1" = -n ]; then
    dry=1
    shift
fi
case $2 in '' | *[!0-9]*) exit 2 ;; esac
[ "$2" -ge 1 ] && [ -d "$1" ] || exit 2

stamp='[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]'
for file in "$1"/*-$stamp.tar.gz "$1"/.*-$stamp.tar.gz; do
    [ -f "$file" ] && [ ! -L "$file" ] || continue
    # Globs are sorted, so the last KEEP of a name are the ones to stay.
    from_here=0
    for other in "${file%-*}"-$stamp.tar.gz; do
        if [ -f "$other" ] && [ ! -L "$other" ] && { [ "$other" = "$file" ] || [ $from_here -gt 0 ]; }; then
            from_here=$((from_here + 1))
        fi
    done
    if [ $from_here -gt "$2" ]; then
        printf '%s\n' "${file##*/}"
        [ -n "$dry" ] || rm -f -- "$file"
    fi
done
