---
namespace: zheap
name: deploy
version: 1.1.0
readme: README.md
authors:
  - The zheap authors
description: Deploys PostgreSQL with zheap on Debian and Ubuntu hosts, placed on NUMA nodes and monitored
license:
  - PostgreSQL
tags:
  - database
  - linux
  - monitoring
  - postgresql
build_ignore:
  - .*
  - ansible.cfg
