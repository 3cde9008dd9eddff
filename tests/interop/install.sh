#!/usr/bin/env bash
# Installs the pinned outside peers, and the linters for the scripts that drive them.
# A second run does nothing until a pin changes.
set -euo pipefail
cd "$(dirname "$0")"

peers=$PWD/.peers
mkdir -p "$peers/bin"

# Links PROGRAM into .peers/bin from a conda-forge package.
from_conda_forge() {
  local program=$1 package=$2
  if ! command -v micromamba >/dev/null; then
    echo "install.sh: put $package on PATH, or install micromamba so that it can be fetched" >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$peers/$program" --channel conda-forge "$package"
  ln -sf "$peers/$program/bin/$program" "$peers/bin/"
}

is_recent_node() {
  "$1" -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null
}

if ! is_recent_node "$peers/bin/node"; then
  if is_recent_node node; then
    ln -sf "$(node -p process.execPath)" "$peers/bin/node"
  else
    from_conda_forge node 'nodejs>=22'
  fi
fi
export PATH=$peers/bin:$PATH:$peers/node/bin

if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci --ignore-scripts --no-audit --no-fund
  cp package-lock.json node_modules/.installed
fi

if ! cmp -s requirements.txt "$peers/python/.installed"; then
  python3 -m venv --clear "$peers/python"
  "$peers/python/bin/pip" install --quiet --disable-pip-version-check --requirement requirements.txt
  cp requirements.txt "$peers/python/.installed"
fi

if [[ ${1:-} == --linters ]] && ! command -v shellcheck >/dev/null; then
  from_conda_forge shellcheck 'shellcheck=0.11.0'
fi
