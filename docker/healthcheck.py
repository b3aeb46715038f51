"""Exits with 0 if the server in this container is ready."""

import os
import sys
from http.client import HTTPConnection

host, port = os.environ.get("ALIGND_HOST") or "0.0.0.0", int(os.environ.get("ALIGND_PORT") or 8000)
connection = HTTPConnection({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, timeout=4)
try:
    connection.request("GET", "/readyz")
    reply = connection.getresponse()
except OSError as error:
    sys.exit(f"no reply on port {port}: {error}")
sys.exit(0 if reply.status == 200 else reply.read().decode())
