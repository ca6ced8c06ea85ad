---
- name: Make a folder for the packages
  ansible.builtin.file:
    path: /var/cache/fleetbw
    state: directory
    mode: "0755"

- name: Copy the packages
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /var/cache/fleetbw/
    mode: "0644"
  loop: "{{ fleetbw_agent_packages }}"
  register: fleetbw_agent_copied

# An upgrade restarts a running agent by itself. A dry run has copied no file to look into.
- name: Install the packages
  when: not (ansible_check_mode and fleetbw_agent_copied is changed)
  block:
    - name: Install .deb packages
      ansible.builtin.apt:
        deb: /var/cache/fleetbw/{{ item | basename }}
        install_recommends: false
      loop: "{{ fleetbw_agent_packages | select('search', '[.]deb$') | list }}"

    - name: Install .rpm packages
      ansible.builtin.dnf:
        name: /var/cache/fleetbw/{{ item | basename }}
        disable_gpg_check: true # they come from this machine, not from a repository
      loop: "{{ fleetbw_agent_packages | select('search', '[.]rpm$') | list }}"
