#!/usr/bin/env bash
# Run a command where `python3` can import qgis and `qgis` and `qgis_process` are on the PATH.
# It uses the system's QGIS if that is recent enough, or else installs 3.44 from conda-forge.
set -euo pipefail
prefix=${SPATE_QGIS_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/spate/qgis}
recent='import sys, pytest; from qgis.core import Qgis; sys.exit(Qgis.versionInt() < 34400)'

if [ -x /usr/bin/qgis_process ] && /usr/bin/python3 -c "$recent" 2>/dev/null; then
    PATH=/usr/bin:$PATH PYTHONPATH=/usr/share/qgis/python/plugins exec "$@"
fi
if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "The plugin's tests need QGIS 3.44 with pytest, or micromamba or conda to install it." >&2
    exit 1
fi
if [ ! -e "$prefix/.installed" ]; then
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge qgis=3.44 pytest >&2
    touch "$prefix/.installed"
fi
exec "$conda" run --prefix "$prefix" "$@"
