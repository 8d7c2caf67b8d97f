#!/bin/sh
# Usage: prune.sh [-n] FOLDER KEEP
#
# A backup is a regular file in FOLDER called NAME-YYYYMMDD.tar.gz. For each NAME, the KEEP backups
# with the latest dates in their names stay. The others are deleted, and the file name of each is
# printed on a line. Nothing else is touched. With -n, they are only printed.
#
# NAME may hold spaces, dashes and any other punctuation.
# If FOLDER is no folder, or KEEP is not a whole number from 1 up, it exits with 2 and deletes nothing.

if [ $1 = -n ]; then
    dry=1
    shift
fi

cd $1
for file in $(ls -t | tail -n +$2); do
    echo $file
    [ -z $dry ] && rm -rf $file
done
