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

- name: Create the extension
  zheap.deploy.sql:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
    database: "{{ item }}"
    unprepared: &unprepared "{{ groups['zheap_servers'] | default([]) | difference(ansible_play_hosts_all) | sort }}"
    other_servers: &other_servers "{{ ansible_play_hosts_all | length - 1 }}"
    query: >-
      SELECT 'CREATE EXTENSION zheap' AS statement
      WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'zheap')
  loop: "{{ zheap_databases }}"

# The library serves the whole cluster, whichever databases the inventory names.
- name: Update the extension in every database that has it
  zheap.deploy.sql:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
    everywhere: true
    unprepared: *unprepared
    other_servers: *other_servers
    query: >-
      SELECT 'ALTER EXTENSION zheap UPDATE' AS statement FROM pg_available_extensions
      WHERE name = 'zheap' AND installed_version <> default_version
