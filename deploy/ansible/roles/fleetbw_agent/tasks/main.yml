---
- name: Check the list of packages
  ansible.builtin.assert:
    that:
      - fleetbw_agent_packages is not string
      - fleetbw_agent_packages | reject('search', '[.](deb|rpm)$') | list == []
        or fleetbw_agent_packages == [fleetbw_agent_tarball]
    fail_msg: fleetbw_agent_packages must be a list of .deb or .rpm files, or of one .tar.gz
    quiet: true

- name: Read the fleet's CA
  ansible.builtin.import_tasks: authority.yml
  tags: fleetbw_certificates

- name: Learn the host's service manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", service_mgr]
  when: ansible_facts.service_mgr is not defined

- name: Install from packages
  ansible.builtin.include_tasks: packages.yml
  when: fleetbw_agent_packages | length > 0 and not fleetbw_agent_tarball

- name: Install from the tarball
  ansible.builtin.include_tasks: tarball.yml
  when: fleetbw_agent_tarball | length > 0

- name: Look for the agent
  ansible.builtin.stat:
    path: "{{ fleetbw_agent_prefix }}/bin/fleetbw-agent"
    get_checksum: false
  register: fleetbw_agent_program

- name: Check that the agent is installed
  ansible.builtin.assert:
    that: fleetbw_agent_program.stat.exists or ansible_check_mode
    fail_msg: There is no {{ fleetbw_agent_prefix }}/bin/fleetbw-agent; name its package in fleetbw_agent_packages
    quiet: true

- name: Give the host its certificate
  ansible.builtin.import_tasks: certificate.yml
  tags: fleetbw_certificates

- name: Configure and start the agent
  ansible.builtin.import_tasks: service.yml
