#!/usr/bin/env bash
# A Ray cluster on a few machines that share a disk and a gaitray installation.
#
#   on the first:   machines.sh head
#   on each other:  machines.sh join HEAD_ADDRESS
#   on the first:   machines.sh run study.yaml --out /shared/runs/study
#
# `head` and `join` take the options of `ray start`, and stay in the foreground; Ctrl-C takes that
# machine out. `head` makes a token: unless homes are shared, copy it to the others before they join.
set -euo pipefail

PORT="${PORT:-6379}"
export RAY_AUTH_MODE=token
export RAY_AUTH_TOKEN_PATH="${RAY_AUTH_TOKEN_PATH:-$HOME/.gaitray-token}"
start=(python -m gaitray.cluster start --block)  # `ray start`, without its calls to outside hosts

action="${1:-}"; shift || true
case "$action" in
  head)
    [ -s "$RAY_AUTH_TOKEN_PATH" ] ||
      (umask 077; python -c 'import secrets; print(secrets.token_hex(32))' >"$RAY_AUTH_TOKEN_PATH")
    exec "${start[@]}" --head --port "$PORT" --include-dashboard=false "$@" ;;
  join)
    head="$1"; shift
    exec "${start[@]}" --address "$head:$PORT" "$@" ;;
  run)
    exec gaitray run "$@" --address "127.0.0.1:$PORT" ;;
  *)
    echo "Usage: machines.sh head | join HEAD_ADDRESS | run STUDY" >&2; exit 2 ;;
esac
