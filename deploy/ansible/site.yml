---
- name: Install fleetbw's agent, and give each host its certificate
  hosts: "{{ fleetbw_hosts | default('all') }}"
  become: true
  roles:
    - fleetbw_agent
