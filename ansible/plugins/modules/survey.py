"""See module_utils/survey.py."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.survey import Request, survey

DOCUMENTATION = """
module: survey
short_description: Work out what the role zheap will do, and refuse what is impossible
description:
  - Internal to the collection. It changes nothing.
  - Each option is the role's variable of that name, without its prefix.
  - Settings may hold passwords, so call it with C(no_log).
author: The zheap authors
options:
  version: {description: PostgreSQL's major version., type: int, required: true}
  cluster: {description: The cluster's name., type: str, required: true}
  data_directory: {description: Empty for the default., type: str, required: true}
  package_files: {description: Packages on the controller., type: list, elements: str}
  settings: {description: The server's settings., type: dict, required: true}
  databases: {description: Their names., type: list, elements: str, required: true}
  numa_policy: {description: The memory policy., type: str, required: true}
  numa_nodes: {description: Numbers and ranges., type: list, elements: str, required: true}
  huge_pages: {description: Whether to reserve them., type: bool, required: true}
  load_cpus: {description: How many CPUs to set aside., type: int, required: true}
  allow_restart: {description: Whether a restart may be planned., type: bool, required: true}
"""


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "version": {"type": "int", "required": True},
            "cluster": {"type": "str", "required": True},
            "data_directory": {"type": "str", "required": True},
            "package_files": {"type": "list", "elements": "str"},
            "settings": {"type": "dict", "required": True},
            "databases": {"type": "list", "elements": "str", "required": True},
            "numa_policy": {"type": "str", "required": True},
            "numa_nodes": {"type": "list", "elements": "str", "required": True},
            "huge_pages": {"type": "bool", "required": True},
            "load_cpus": {"type": "int", "required": True},
            "allow_restart": {"type": "bool", "required": True},
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(changed=False, **survey(Request(**module.params)))
    except (Refusal, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
