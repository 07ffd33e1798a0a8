"""Runs the statements that a query finds to be needed."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster import Cluster
from ..module_utils.errors import Refusal

DOCUMENTATION = """
module: sql
short_description: Run the statements that a query finds to be needed
description:
  - Internal to the collection. It connects as the cluster's owner, through the socket.
  - On a standby it does nothing, since the primary's changes arrive there.
  - In check mode, a server or database that is not there yet counts as a change.
author: The zheap authors
options:
  version: {description: PostgreSQL's major version., type: int, required: true}
  cluster: {description: The cluster's name., type: str, required: true}
  database: {description: Where to run., type: str, default: postgres}
  everywhere:
    description: Run in every database that takes connections, instead.
    type: bool
    default: false
  query: {description: Gives the column C(statement)., type: str, required: true}
  variables: {description: For psql to quote into the query., type: dict, default: {}}
  unprepared:
    description: Servers that may lack zheap. With any, a primary with standbys is not changed.
    type: list
    elements: str
    default: []
  other_servers:
    description: How many the inventory has. A change on a primary with more standbys warns.
    type: int
"""

STATE = """
    SELECT pg_is_in_recovery() AS is_standby,
           EXISTS (SELECT FROM pg_database WHERE datname = :'name') AS has_database
"""

UNLISTED = (
    "This server seems to have a standby that zheap_servers does not list. Unless it preloads"
    " zheap, it will stop at the first write to a zheap table."
)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "int", "required": True},
            "cluster": {"type": "str", "required": True},
            "database": {"type": "str", "default": "postgres"},
            "everywhere": {"type": "bool", "default": False},
            "query": {"type": "str", "required": True},
            "variables": {"type": "dict", "default": {}},
            "unprepared": {"type": "list", "elements": "str", "default": []},
            "other_servers": {"type": "int"},
        },
        supports_check_mode=True,
    )
    params = module.params
    database = params["database"]
    try:
        cluster = Cluster(params["version"], params["cluster"])
        server = cluster.server
        if server is None:
            if module.check_mode:
                module.exit_json(changed=True)
            raise Refusal(f"{cluster.unit} is not running")
        (state,) = server.rows(STATE, variables={"name": database})
        if state["is_standby"]:
            module.exit_json(changed=False)
        if module.check_mode and not state["has_database"]:
            module.exit_json(changed=True)
        names, closed = server.databases() if params["everywhere"] else ([database], [])
        statements = [
            (name, row["statement"])
            for name in names
            for row in server.rows(params["query"], name, params["variables"])
        ]
        if statements:
            if closed:
                module.warn(f"These databases take no connections, and stay as they are: {closed}")
            server.spare_standbys(params["unprepared"])
            others = params["other_servers"]
            if others is not None and server.unlisted_standbys(others):
                module.warn(UNLISTED)
        if not module.check_mode:
            for name, statement in statements:
                server.execute(statement, name)
        module.exit_json(changed=bool(statements), statements=statements)
    except (Refusal, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
