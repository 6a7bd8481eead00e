#!/bin/bash
# Installs exf from the action's own checkout, and makes bubblewrap work on an Ubuntu runner.
set -euo pipefail

if [ "$(uname -s)" != Linux ]; then
    echo "::error title=exf::exf needs a Linux runner"
    exit 1
fi

source=$(cd "$(dirname "$0")/.." && pwd)
cd "$RUNNER_TEMP" # out of the pull request's files, which must not run outside the sandbox

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install_package() {
    as_root apt-get update -qq &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1"
}

bubblewrap_works() {
    bwrap --unshare-all --ro-bind / / true 2>/dev/null
}

# Ubuntu 24.04 lets only programs with an AppArmor profile use a user namespace. It ships one for bubblewrap, unloaded.
load_apparmor_profile() {
    local profile=/usr/share/apparmor/extra-profiles/bwrap-userns-restrict
    grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns &&
        { [ -f "$profile" ] || install_package apparmor-profiles; } &&
        as_root apparmor_parser -r "$profile"
}

prepare_bubblewrap() {
    command -v bwrap >/dev/null || install_package bubblewrap || return 1
    bubblewrap_works || { load_apparmor_profile && bubblewrap_works; }
}

if [ "$EXF_ACTION_SANDBOX" != docker ] && ! prepare_bubblewrap; then
    echo "bubblewrap does not work on this runner. With the sandbox 'auto', exf tries Docker."
fi

"$EXF_ACTION_PYTHON" -I -m venv exf-venv
exf-venv/bin/python -I -m pip install --quiet --disable-pip-version-check "$source"
