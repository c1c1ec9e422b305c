#!/usr/bin/env bash
# Installs what is missing, builds build/tallymd, and simulates lysozyme in water for up to 45 seconds on the best
# back end present. Any arguments go to `tallymd run`.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_packages "${BUILD_PACKAGES[@]}"
build_tallymd -DTALLYMD_TESTS=OFF
build/tallymd run small --output out/quickstart --overwrite --steps 500000 --max-hours 0.0125 \
    --set output.energy_interval=100 --set output.trajectory=traj.xtc "$@"
