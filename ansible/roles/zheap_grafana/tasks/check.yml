---
- name: Refuse a collection whose links to dashboards/ lead nowhere
  ansible.builtin.assert:
    that: (role_path ~ '/files/dashboards.yml') is exists
    fail_msg: Install the collection from the archive that ansible-galaxy collection build makes, not from its folder
    quiet: true

# Any user of the host can read a unit's environment, so the address must hold no password.
- name: Refuse a bad address
  ansible.builtin.assert:
    that: zheap_grafana_prometheus_url is match('https?://[][A-Za-z0-9._~%:/-]+$')
    fail_msg: zheap_grafana_prometheus_url must be http://HOST:PORT or https, with no user or password
    quiet: true
