---
fleetbw_agent_tls: /etc/fleetbw/tls
fleetbw_agent_tarball: "{{ fleetbw_agent_packages | select('search', '[.]tar[.]gz$') | first | default('') }}"
fleetbw_agent_prefix: "{{ '/opt/fleetbw/current' if fleetbw_agent_tarball else '/usr' }}"
fleetbw_agent_has_systemd: "{{ ansible_facts.service_mgr == 'systemd' }}"
fleetbw_agent_ca_become: "{{ fleetbw_agent_ca_user | length > 0 }}"
