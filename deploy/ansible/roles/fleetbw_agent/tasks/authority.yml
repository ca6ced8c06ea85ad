---
# Both files are public. They are read first, so that a missing CA leaves every host as it was.
- name: Read the CA's certificate and revocation list
  ansible.builtin.slurp:
    src: "{{ fleetbw_agent_ca_home }}/pki/{{ item }}"
  loop: [ca.pem, crl.pem]
  delegate_to: "{{ fleetbw_agent_ca_host }}"
  become: "{{ fleetbw_agent_ca_become }}"
  become_user: "{{ fleetbw_agent_ca_user or 'root' }}"
  run_once: true # noqa: run-once[task]
  register: fleetbw_agent_authority
  failed_when: >-
    'content' not in fleetbw_agent_authority and 'not found' not in fleetbw_agent_authority.msg

- name: Check that there is a CA
  ansible.builtin.assert:
    that: "'content' in fleetbw_agent_authority.results[0]"
    fail_msg: >-
      There is no CA in {{ fleetbw_agent_ca_home }} on {{ fleetbw_agent_ca_host }};
      run `fleetbw pki init` there, or set fleetbw_agent_ca_home
    quiet: true
