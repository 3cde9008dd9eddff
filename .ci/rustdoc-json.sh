#!/usr/bin/env bash
# rustdoc, allowed to write JSON on a stable toolchain. If Cargo itself saw RUSTC_BOOTSTRAP, it would
# rebuild each dependency whose build script reads that variable.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@"
