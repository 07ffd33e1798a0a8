"""Waits until a standby streams from its primary."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import replication
from ..module_utils.cluster import Cluster
from ..module_utils.errors import Refusal

DOCUMENTATION = """
module: await_streaming
short_description: Wait until a standby streams from its primary
description:
  - Internal to the collection. It changes nothing.
  - It fails once the standby has neither streamed nor replayed for two minutes.
author: The zheap authors
options:
  version: {description: PostgreSQL's major version., type: int, required: true}
  cluster: {description: The cluster's name., type: str, required: true}
"""

PATIENCE_SECONDS = 120


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "int", "required": True},
            "cluster": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        cluster = Cluster(module.params["version"], module.params["cluster"])
        if cluster.server is None:
            raise Refusal(f"{cluster.unit} is not running")
        replication.await_streaming(cluster.server, PATIENCE_SECONDS)
        module.exit_json(changed=False)
    except (Refusal, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
