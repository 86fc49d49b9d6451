"""The network configuration of pip and uv."""

from __future__ import annotations

import os
from urllib.parse import quote

from qgis.core import QgsSettings

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


def build_network_variables() -> dict[str, str]:
    """Combine the user's pip and uv variables, QGIS's proxy and the system's certificates."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.upper().startswith(("PIP_", "UV_")) or name.upper().endswith("_PROXY")
        if name.upper() not in ("PIP_USER", "PIP_TARGET", "PIP_PREFIX")
    }
    settings = QgsSettings()
    host, port, user, password = (
        settings.value(f"proxy/proxy{key}", "") for key in ("Host", "Port", "User", "Password")
    )
    if settings.value("proxy/proxyEnabled", False, bool) and host:
        credentials = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
        variables |= dict.fromkeys(_PROXY_VARIABLES, f"http://{credentials}{host}:{port or 80}")
    return {"UV_SYSTEM_CERTS": "true", **variables, "PIP_USER": "false"}
