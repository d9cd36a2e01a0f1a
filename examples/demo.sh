#!/bin/sh
# Catch the bug in a mock, prove a rewrite of a slippery gridworld, and check both certificates.
# Usage: demo.sh FOLDER, with exactvat and python on the PATH.
set -eu
mkdir -p "$1"
cp "$(dirname "$0")/store.py" "$1"
cd "$1"

# Show a command, run it, and stop unless it exits with the given code.
expect() {
    wanted=$1
    shift
    printf '\n$ %s\n' "$*"
    "$@" && code=0 || code=$?
    [ "$code" = "$wanted" ] || { echo "expected exit code $wanted, not $code" >&2; exit 1; }
}

for name in gridworld gridworld_early_slip; do
    exactvat zoo "$name" -o "$name.json" > /dev/null
done
exactvat checker > checker.py

expect 1 exactvat equiv py:store.py:Real py:store.py:Mock --certificate different.json
expect 0 exactvat equiv gridworld.json gridworld_early_slip.json --certificate same.json
expect 0 python -I -S checker.py same.json --expect equivalent
expect 0 python -I -S checker.py different.json --expect not-equivalent
