#!/usr/bin/env bash
# Runs the host example, which is the first argument, with three servers that offer different things.
set -euo pipefail
host=$(realpath "$1")
cd "$(dirname "$0")"

report=$("$host" \
  '.peers/bin/node node_modules/everything/dist/index.js' \
  '.peers/bin/node node_modules/filesystem/dist/index.js conformance' \
  '.peers/python/bin/python -m mcp_server_git')

for expected in 'subscribed to it' '"read_text_file"' '"git_status"' 'at revision 2026-07-28'; do
  if [[ $report != *"$expected"* ]]; then
    printf 'host.sh: %s is not in:\n%s\n' "$expected" "$report" >&2
    exit 1
  fi
done
