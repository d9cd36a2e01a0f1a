#!/bin/sh
# Pass only if no agent can tell this checkout's environment from that of another commit. Run it in the repository's root.
#
#     sh gate.sh origin/main py:my_package.env:MyEnv [--horizon 50]
set -eu
commit=$1 program=$2
shift 2
test -e .git || { echo "Run this in the repository's root." >&2; exit 2; }
before=$(mktemp -d)
git worktree add --quiet --detach "$before" "$commit"
trap 'git worktree remove --force "$before"' EXIT
case $program in
py:*.py:*) earlier=py:$before/${program#py:} ;;
*) earlier=$program ;;
esac
exactvat equiv "$earlier" "$program" --python "$before" --python . "$@"
