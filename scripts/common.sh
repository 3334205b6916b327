# Set-up that the scripts beside this one share. Each step does nothing if it has been done.
# TDKIT_BUILD_DIR and TDKIT_VENV move the build and the Python environment out of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export TDKIT_BUILD_DIR=${TDKIT_BUILD_DIR:-$PWD/build}
venv=${TDKIT_VENV:-$PWD/.venv}
oldest_triton=3.6

build_packages=(build-essential ca-certificates clang-22 cmake libjansson-dev liblld-22-dev
  libmlir-22-dev libxxhash-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools mlir-22-tools
  ninja-build zlib1g-dev)
test_packages=(clang-format-22 clang-tidy-22 git libc6-dev-arm64-cross libclang-rt-22-dev
  libgcc-12-dev-arm64-cross pkgconf python3-dev python3-venv qemu-user)

step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

# Installs those of the Debian packages named that are missing. On other systems CMake looks for
# LLVM 22 and says what it cannot find.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! grep -qsx 'ID=debian' /etc/os-release; then
    echo "This is not Debian, so nothing is installed. You need its equivalents of: ${missing[*]}"
    return 0
  fi
  step "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq || echo "Some package lists are stale; trying with them."
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# The environment has the newest Triton. The oldest that we support lies in a folder of its own.
install_python_packages() {
  if ! cmp -s test/requirements.txt "$venv/requirements.txt"; then
    step "Installing PyTorch, Triton and the test tools into $venv"
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check uv
    local install=("$venv/bin/uv" pip install --quiet --python "$venv/bin/python")
    "${install[@]}" --requirements test/requirements.txt
    "${install[@]}" --target "$venv/triton-$oldest_triton" --no-deps "triton==$oldest_triton.*"
    cp test/requirements.txt "$venv/requirements.txt"
  fi
  PATH=$venv/bin:$PATH
}

# Any arguments go to CMake.
configure() {
  cmake -S . -B "$TDKIT_BUILD_DIR" -G Ninja --log-level=WARNING "$@" >/dev/null
}

# Builds the targets named, or all.
build() {
  step "Building"
  cmake --build "$TDKIT_BUILD_DIR" --parallel "$(nproc)" --target "${@:-all}"
}

# Many tests start a Python that imports PyTorch, which is far slower without cached bytecode. So
# the cache is on even where the environment turns it off, but is kept inside the build.
cache_bytecode() {
  unset PYTHONDONTWRITEBYTECODE
  export PYTHONPYCACHEPREFIX=${PYTHONPYCACHEPREFIX:-$TDKIT_BUILD_DIR/pycache}
}

prepare_for_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  install_python_packages
  cache_bytecode
  configure -DTDKIT_WERROR=ON -DPython_EXECUTABLE="$venv/bin/python"
  build
}

cache_entry() { sed -n "s/^$1:[A-Z]*=//p" "$TDKIT_BUILD_DIR/CMakeCache.txt"; }

# Puts lit, FileCheck and clang of the build's LLVM within reach.
find_llvm_tools() {
  llvm_tools=$(realpath "$(cache_entry LLVM_DIR)" | sed 's|/lib[^/]*/cmake/llvm$|/bin|')
  PATH=$PATH:$llvm_tools
}

# Usage: build_sanitized NAME SANITIZERS TARGET...
# Builds in the folder NAME of the plain build, which must be up to date: it lends its C++ objects.
# The time goes into compiling our C, not into running it, so nothing is optimised.
build_sanitized() {
  local plain=$TDKIT_BUILD_DIR mlir
  mlir=$(cache_entry MLIR_DIR)
  local TDKIT_BUILD_DIR=$plain/$1
  configure -DTDKIT_SANITIZE="$2" -DTDKIT_BORROW_CXX="$plain" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_C_COMPILER="$llvm_tools/clang" -DCMAKE_CXX_COMPILER="$llvm_tools/clang++" \
    -DMLIR_DIR="$mlir" -DCMAKE_DISABLE_FIND_PACKAGE_Python=ON
  build "${@:3}"
}

# A finding aborts, so that no test takes it for a refusal. MLIR is not instrumented: overwriting
# freed memory is what exposes a handle to an erased op.
export ASAN_OPTIONS=abort_on_error=1:max_free_fill_size=4096:allocator_may_return_null=1
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:die_after_fork=0
