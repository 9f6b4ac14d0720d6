#!/usr/bin/env bash
# Install the judges that Debian lacks from conda-forge: Apple's linker and tools, and Python 3.15.
# Needs micromamba and 1 GB. tests/support/conda.py looks in the same folder.
set -euo pipefail
folder=${SYMSCOPE_JUDGES:-${XDG_CACHE_HOME:-$HOME/.cache}/symscope-judges}

install() {
    local prefix=$folder/$1
    shift
    if [ "$(cat "$prefix/installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
        echo "$*" >"$prefix/installed"
    fi
}

install ld64 ld64_osx-arm64=956.6 cctools_osx-arm64 sigtool
install python3.15 'python=3.15.*=*_cp315'
