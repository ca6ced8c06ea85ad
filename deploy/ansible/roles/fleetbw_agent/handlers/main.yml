---
- name: Restart fleetbw-agent
  ansible.builtin.systemd:
    name: fleetbw-agent
    state: restarted
    daemon_reload: true
  when: fleetbw_agent_has_systemd and fleetbw_agent_program.stat.exists

- name: Reload fleetbw-agent
  ansible.builtin.systemd:
    name: fleetbw-agent
    state: reloaded
  when: fleetbw_agent_has_systemd and fleetbw_agent_program.stat.exists
