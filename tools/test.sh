#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs the tests. Any arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev python3
build_tallymd -DTALLYMD_TESTS=ON
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
