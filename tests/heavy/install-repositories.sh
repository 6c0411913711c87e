#!/bin/bash
# Turns source releases into git repositories, each with an environment of its own.
# Usage: install-repositories.sh FOLDER
set -euo pipefail
mkdir -p "$1"
cd "$1"
PYTHON=${PYTHON:-python3}

# project NAME VERSION HOW DEPENDENCIES...; HOW is editable, copied or absent.
project() {
    local name=$1 version=$2 how=$3
    shift 3
    [ -e "$name/.venv/ready" ] && return
    rm -rf "$name" download
    mkdir "$name"
    "$PYTHON" -m venv "$name/.venv"
    local pip=("$PWD/$name/.venv/bin/pip" --quiet --disable-pip-version-check)
    "${pip[@]}" download --no-binary "$name" --no-deps --dest download "$name==$version"
    tar -xzf download/*.tar.gz --strip-components 1 --no-same-owner -C "$name"
    rm -rf download
    git -C "$name" init --quiet
    echo .venv >>"$name/.git/info/exclude"
    git -C "$name" add --all
    git -C "$name" -c user.name=release -c user.email=release@example.invalid commit --quiet -m "$version"
    "${pip[@]}" install "$@"
    case $how in
    editable) SETUPTOOLS_SCM_PRETEND_VERSION=$version "${pip[@]}" install --editable "./$name" ;;
    copied) "${pip[@]}" install "./$name" ;;
    esac
    touch "$name/.venv/ready"
}

project click 8.1.8 editable 'pytest<9'
project jinja2 3.1.6 copied 'pytest<9' trio
project attrs 25.3.0 editable 'pytest<9' hypothesis cloudpickle pympler
project more-itertools 10.7.0 absent pytest
project transforms3d 0.4.2 editable pytest numpy
