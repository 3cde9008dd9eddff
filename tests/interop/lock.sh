#!/usr/bin/env bash
# Locks the real servers with the mcp-typestate command, for the tests behind the feature `locks`.
# The lock files hold the servers' own text, so they stay out of the repository.
#
# Usage: lock.sh [PATH_OF_THE_COMMAND]. Without a path, the command is built.
set -euo pipefail
interop=$(cd "$(dirname "$0")" && pwd)
peers=$interop/.peers

if (($# == 0)); then
  cargo build --manifest-path "$interop/../../cli/Cargo.toml"
  set -- "${CARGO_TARGET_DIR:-$interop/../../target}/debug/mcp-typestate"
fi
cp "$1" "$peers/bin/mcp-typestate"

rm -rf "$peers/locks"
mkdir -p "$peers/locks"
cd "$peers/locks"

lock() {
  local name=$1
  shift
  "$peers/bin/mcp-typestate" lock "$name.mcp.lock" --allow-all "$@" | tail -n 1
}

for name in everything everything-2025 memory; do
  lock "$name" -- "$peers/bin/node" "$interop/node_modules/$name/dist/index.js"
done
for name in filesystem filesystem-2025; do
  lock "$name" -- "$peers/bin/node" "$interop/node_modules/$name/dist/index.js" "$PWD"
done
lock filesystem-2025-compatible --accept compatible -- \
  "$peers/bin/node" "$interop/node_modules/filesystem-2025/dist/index.js" "$PWD"
lock git -- "$peers/python/bin/python" -m mcp_server_git
