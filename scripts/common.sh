# Sourced by the other scripts: moves to the project's root, and puts what set-up installed on the path.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

CONDA_DEPS=$PWD/${MUSTER_CONDA_DIR:-.deps/conda}
OLDEST_GLIBC=2.28 # that of RHEL 8
LINT_TOOLS=$PWD/.deps/lint
BUILD=${MUSTER_BUILD_DIR:-build}

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

use_dependencies() {
  if [[ -d $CONDA_DEPS/conda-meta ]]; then
    export PATH=$CONDA_DEPS/bin:$PATH CMAKE_PREFIX_PATH=$CONDA_DEPS CC=$CONDA_DEPS/bin/gcc CXX=$CONDA_DEPS/bin/g++
  fi
}

# A build folder keeps its settings, unless MUSTER_PRESET names others.
configure() {
  if [[ -f $BUILD/build.ninja && -z ${MUSTER_PRESET:-} ]]; then
    cmake -S . -B "$BUILD" "$@"
  else
    cmake --preset "${MUSTER_PRESET:-default}" -B "$BUILD" "$@"
  fi
}

# One compiler a core, and no more than the free memory holds at 1.5 GiB each.
jobs_that_fit() {
  awk -v cores="$(nproc)" '/^MemAvailable/ { fit = int($2 / 1572864); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' \
    /proc/meminfo
}

build() { cmake --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(jobs_that_fit)}" "$@"; }
