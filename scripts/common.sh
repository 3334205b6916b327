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
test_packages=(clang-format-22 clang-tidy-22 git libc6-dev-arm64-cross libgcc-12-dev-arm64-cross
  python3-dev python3-venv qemu-user)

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

prepare_for_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  install_python_packages
  configure -DTDKIT_WERROR=ON -DPython_EXECUTABLE="$venv/bin/python"
  build
}
