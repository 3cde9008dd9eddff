#!/usr/bin/env bash
# Runs clippy on the library and the command for Windows and macOS. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."

# A standard library works only with the compiler that built it, so both come from conda-forge.
# They are installed in the target folder, and rustup is left alone.
version=1.96.0
windows=x86_64-pc-windows-msvc
macos=aarch64-apple-darwin

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/cross
toolchain=$CARGO_TARGET_DIR/rust-$version

if [[ ! -e $toolchain/.installed ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "cross.sh: install micromamba, so that Rust $version for Windows and macOS can be fetched" >&2
    exit 1
  fi
  rm -rf "$toolchain"
  # --no-deps leaves out conda-forge's C compiler. Build scripts are linked with the system's.
  micromamba create --quiet --yes --no-deps --prefix "$toolchain" --channel conda-forge \
    {rust,rust-std-{"$(rustc --print host-tuple)",$windows,$macos}}="$version"
  touch "$toolchain/.installed"
fi
export PATH=$toolchain/bin:$PATH

# The build script of aws-lc-sys compiles C, which needs each system's SDK. Cargo skips a build script
# whose results are configured, so the Rust side of TLS is checked and its C code is not.
# The two cfgs select the bindings that ship with the crate, as its build script would.
aws_lc_version=$(cargo pkgid --locked aws-lc-sys | sed 's/.*@//; s/\./_/g')
skip_aws_lc=()
for target in $windows $macos; do
  key=target.$target.aws_lc_$aws_lc_version
  skip_aws_lc+=(--config "$key.rustc-cfg=['universal', 'aws_lc_has_native_private_seed']" --config "$key.include=''")
done

cargo clippy "${skip_aws_lc[@]}" --locked --target $windows --target $macos \
  --package mcp-typestate --package mcp-typestate-cli --all-features --lib --bins --test process -- -D warnings

# reqwest reads each system's proxy settings with these crates, but only if its `system-proxy` feature is on.
check_system_proxy() {
  local target=$1 reader=$2 crates
  crates=$(cargo tree --locked --target "$target" --edges normal --features http-client --prefix none)
  if ! grep -q "^$reader " <<<"$crates"; then
    echo "cross.sh: the HTTP client would ignore the proxy settings of $target, as $reader is not built" >&2
    exit 1
  fi
}
check_system_proxy $windows windows-registry
check_system_proxy $macos system-configuration
