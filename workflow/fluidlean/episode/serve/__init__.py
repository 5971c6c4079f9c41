"""`fluidlean serve`: the dataset over the Open Reward Standard."""

import os
import socket
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

from fluidlean.core.errors import InputError

TOKEN_VARIABLE = "FLUIDLEAN_TOKEN"


def serve(dir: Path, *, host: str, port: int, hosted: bool, allow_unauthenticated: bool) -> None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    try:
        family, _, _, _, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise InputError(f"--host {host!r} is not an address: {error}") from None
    ip = str(address[0])
    if not (ip_address(ip).is_loopback or token or allow_unauthenticated):
        raise InputError(
            f"The server runs commands, and {host} is open to other machines. Set {TOKEN_VARIABLE} to a "
            "secret, or pass --allow-unauthenticated if something in front of the server checks who calls."
        )
    if hosted and token and not os.environ.get("OPENREWARD_API_KEY"):
        raise InputError(
            f"With {TOKEN_VARIABLE} set, clients send that token in place of a platform key, "
            "so --hosted needs OPENREWARD_API_KEY in the server's environment."
        )
    if find_spec("openreward") is None:
        raise InputError(
            "Serving needs the openreward SDK. Install FluidLean with its extra: fluidlean[serve]"
        )
    from fluidlean.episode.serve import app

    application = app.create(dir.expanduser(), hosted=hosted, token=token, any_host=allow_unauthenticated)
    try:
        listener = socket.create_server((ip, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
    shown = f"[{ip}]" if family == socket.AF_INET6 else ip
    print(f"Serving on http://{shown}:{listener.getsockname()[1]}", flush=True)
    app.run(application, listener)
