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

- name: See which CA the host trusts
  ansible.builtin.stat:
    path: "{{ fleetbw_agent_tls }}/ca.pem"
    follow: true
    checksum_algorithm: sha256
  register: fleetbw_agent_trusted

# Each user may have a CA of their own, and a run with the wrong one would lock every controller out.
- name: Check that it is this CA
  ansible.builtin.assert:
    that: >-
      fleetbw_agent_replace_ca | bool or not fleetbw_agent_trusted.stat.exists
      or fleetbw_agent_trusted.stat.checksum
         == fleetbw_agent_authority.results[0].content | b64decode | hash('sha256')
    fail_msg: >-
      This host trusts another CA than the one in {{ fleetbw_agent_ca_home }} on
      {{ fleetbw_agent_ca_host }}; correct fleetbw_agent_ca_home, or set fleetbw_agent_replace_ca
    quiet: true
