#!/usr/bin/env bash
# Type-checks inspan for Windows, with a standard library from rustup or else from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
target=x86_64-pc-windows-msvc

if [ ! -d "$(rustc --print sysroot)/lib/rustlib/$target" ]; then
  version=$(rustc --version | cut -d ' ' -f 2)
  sysroot=${XDG_CACHE_HOME:-$HOME/.cache}/inspan-rust-std-$target-$version
  if [ ! -d "$sysroot/lib/rustlib/$target" ]; then
    micromamba create --yes --quiet --prefix "$sysroot" --channel conda-forge --no-deps "rust-std-$target=$version"
  fi
  export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="--sysroot $sysroot"
fi

# A check links nothing, so ring's build script, which needs a Windows C compiler, is overridden with an empty result.
ring=$(cargo pkgid --locked ring)
ring=${ring##*@}
cargo check --locked --target "$target" --config "target.$target.ring_core_${ring//./_}_.rustc-cfg=[]"
