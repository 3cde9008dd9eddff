#!/usr/bin/env bash
# Runs the official conformance suite against conformance-server, and fails unless every scored
# scenario and every scenario of the tasks extension passes.
# Run ../install.sh first. Name revisions to run only those.
set -euo pipefail
interop=$(realpath "$(dirname "$0")/..")
export PATH=$interop/.peers/bin:$PATH

# How many scenarios each revision scores, so that a run that skips some cannot pass.
declare -A scored=([2025-11-25]=30 [2026-07-28]=37)
# The suite does not score these. It has one more, tasks-status-notifications, which it always skips.
declare -A tasks=([2025-11-25]=0 [2026-07-28]=9)
revisions=("$@")
[[ $# -gt 0 ]] || revisions=(2025-11-25 2026-07-28)

cargo build --manifest-path "$interop/Cargo.toml" --locked --bin conformance-server
exec {output}< <(exec "${CARGO_TARGET_DIR:-$interop/target}/debug/conformance-server" --port 0)
server=$!
log=$(mktemp)
trap 'kill "$server"; rm -f "$log"' EXIT
read -r -t 30 url <&"$output"

for revision in "${revisions[@]}"; do
  status=0
  timeout 600 "$interop/node_modules/.bin/conformance" server --url "$url" --requirements "$revision" \
    >"$log" 2>&1 || status=$?
  passed=$(awk -f "$interop/conformance/passed.awk" "$log")
  tasks_passed=$(grep -cE '^✓ tasks-[a-z-]+: [1-9][0-9]* passed, 0 failed' "$log" || true)
  summary="$passed of ${scored[$revision]} scored scenarios passed, and $tasks_passed of ${tasks[$revision]} for tasks"
  if [[ $status -ne 0 || $passed -ne ${scored[$revision]} || $tasks_passed -ne ${tasks[$revision]} ]]; then
    cat "$log"
    echo "server.sh: $revision: $summary" >&2
    exit 1
  fi
  sed -n '/^Not scored/,$p' "$log"
  echo "conformance server $revision: $summary"
done
