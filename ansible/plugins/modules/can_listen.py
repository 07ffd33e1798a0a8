"""Finds out, before anything changes, whether a service will get its address."""

from __future__ import annotations

import errno
import socket

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import ports

DOCUMENTATION = """
module: can_listen
short_description: Fail if an address is not this host's, or another program has it
description:
  - Internal to the collection. It changes nothing, and accepts no connection.
author: The zheap authors
options:
  host: {description: A name or an address., type: str, required: true}
  port: {description: The port., type: int, required: true}
  unit: {description: The service that may have the port already., type: str, required: true}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "host": {"type": "str", "required": True},
            "port": {"type": "int", "required": True},
            "unit": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    host, port, unit = (module.params[name] for name in ("host", "port", "unit"))
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        ports.bind(family, address)
    except OSError as error:
        _, state, _ = module.run_command(["systemctl", "show", "-pActiveState,ExecStart", unit])
        is_ours = "ActiveState=active" in state and f":{port} " in state
        if not (error.errno == errno.EADDRINUSE and is_ours):
            module.fail_json(msg=f"{unit} cannot listen on {host}, port {port}: {error.strerror}")
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
