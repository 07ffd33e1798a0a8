---
- name: Create the databases
  zheap.deploy.sql:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
    query: >-
      SELECT format('CREATE DATABASE %I', :'name') AS statement
      WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name')
    variables:
      name: "{{ item }}"
  loop: "{{ zheap_databases }}"

- name: Create or update the extension
  zheap.deploy.sql:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
    database: "{{ item }}"
    unprepared: "{{ groups['zheap_servers'] | default([]) | difference(ansible_play_hosts_all) | sort }}"
    other_servers: "{{ ansible_play_hosts_all | length - 1 }}"
    query: >-
      SELECT 'CREATE EXTENSION zheap' AS statement
      WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'zheap')
      UNION ALL
      SELECT 'ALTER EXTENSION zheap UPDATE' FROM pg_available_extensions
      WHERE name = 'zheap' AND installed_version <> default_version
  loop: "{{ zheap_databases }}"
