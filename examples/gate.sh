#!/bin/sh
# Pass only if no agent can tell this checkout's environment from that of another commit. Run it in the repository's root.
#
#     sh gate.sh origin/main py:my_package.env:MyEnv [--horizon 50]
set -eu
commit=$1 program=$2
shift 2
test -e .git || { echo "Run this in the repository's root." >&2; exit 2; }
before=$(mktemp -d)
trap 'git worktree remove --force "$before" 2>/dev/null || rm -rf "$before"' EXIT
git worktree add --quiet --detach "$before" "$commit" || exit 2
git -C "$before" submodule --quiet update --init --recursive || exit 2
# Files that git ignores are missing from "$before". If the program needs some, such as .env, make or copy them here.

name=${program#py:}
case $program in
py:*.py:*) earlier=py:$before/${name#"$PWD"/} ;;
*) earlier=$program ;;
esac
exactvat equiv "$earlier" "$program" --python "$before" --python . "$@"
