// The types of the data that the charts take, which report/html/chart_data.c and host_data.c
// write. A key that docs/report.schema.json also has means the same here.

/** @typedef {'pass' | 'warn' | 'fail' | 'unknown'} Verdict */
/** @typedef {'warn' | 'fail'} Severity */

/**
 * @typedef {object} TestKind
 * @property {string} name
 * @property {string} unit
 * @property {'higher' | 'lower'} better
 * @property {string} [variant] figures of different variants cannot be compared
 * @property {string} [summary]
 * @property {boolean} [main] in the suite quick or soak, and so shown first
 * @property {boolean} [bidirectional]
 */

/**
 * @typedef {object} CellKey
 * @property {string} src
 * @property {string} dst
 * @property {string} initiator
 * @property {{size_bytes?: number, numa_node?: number, streams?: number, level?: string,
 *   nic?: string}} [params]
 * @property {number} [limit]
 * @property {string} [limit_basis]
 */

/**
 * @typedef {object} Reading
 * @property {number} [value]
 * @property {number} [spread]
 * @property {{kind: string, message: string}} [failure]
 * @property {number} [finding] the index, in the host's findings, of the one that it is part of
 * @property {Severity} [severity] of that finding
 * @property {number} [expected]
 * @property {string} [covered] by an integrity test, in words
 * @property {{name: string, nic?: string, rdma: string}} [transport]
 */

/** @typedef {CellKey & Reading} Cell */

/**
 * @typedef {object} TestHeading
 * @property {string} status
 * @property {string} reason
 * @property {string} [tool]
 * @property {{buffer_mib?: number, samples?: number, verification?: boolean}} [settings]
 * @property {string} [measured_at]
 * @property {{name: string, hosts: number, gpus: number, usual?: number}} [group] if multi-node
 */

/** @typedef {TestKind & TestHeading & {cells: Cell[]}} Test */

/**
 * @typedef {object} Finding
 * @property {Severity} severity
 * @property {string} cause
 * @property {number[]} gpus
 * @property {string[]} [switches] a network switch that is at fault, or those that may be
 * @property {string} message
 * @property {string[]} [evidence]
 * @property {string} action
 */

/** @typedef {{generation?: number, width?: number}} PcieLink */

/**
 * @typedef {object} Sample
 * @property {PcieLink} [link]
 * @property {number} [sm_clock_mhz]
 * @property {number} [power_w]
 * @property {number} [temperature_c]
 * @property {string[]} [throttle_reasons]
 */

/**
 * @typedef {object} Gpu
 * @property {number} index
 * @property {string | null} name
 * @property {string} [uuid]
 * @property {string} [serial]
 * @property {string} [pci_address]
 * @property {string} [vbios]
 * @property {number} [numa_node]
 * @property {number} [memory_bytes]
 * @property {number} [max_sm_clock_mhz]
 * @property {number} [power_limit_w]
 * @property {boolean} [ecc]
 * @property {PcieLink} [gpu_link]
 * @property {PcieLink} [slot_link]
 * @property {{pci_address?: string, acs_redirect?: boolean}[]} [bridges] from the GPU upwards
 * @property {number} [c2c_mbps]
 * @property {number} [nvlinks]
 * @property {number} [nvlinks_active]
 * @property {boolean} [nvswitch]
 * @property {Sample} [idle]
 * @property {Sample} [loaded]
 * @property {Record<string, number | boolean>} [counters]
 * @property {Record<string, number | boolean>} [counters_after]
 * @property {boolean} [xids_readable]
 * @property {{code: number}[]} [xids]
 * @property {string} [unusable]
 * @property {string} [lost]
 * @property {string} [busy]
 */

/**
 * @typedef {object} Facts
 * @property {string} [hostname]
 * @property {string} [imported]
 * @property {string} [cpu_model]
 * @property {number} [sockets]
 * @property {number} [memory_bytes]
 * @property {string} [kernel]
 * @property {string} [iommu]
 * @property {boolean} [virtual_machine]
 * @property {string} [driver_version]
 * @property {number} [cuda_driver_version]
 * @property {{gpu: number, peer: number, access?: boolean, nvlinks?: number}[]} [paths]
 * @property {string[]} [notes]
 */

/**
 * @typedef {object} Soak
 * @property {number} intervals how many were measured; one point may cover several
 * @property {number[]} elapsed_ms at each point's end
 * @property {Record<string, Record<string, (number | null)[]>>} series by name, then by GPU
 */

/**
 * @typedef {object} Host
 * @property {string} name
 * @property {Verdict} verdict
 * @property {string} state
 * @property {string} source
 * @property {string} [reason]
 * @property {string} [simulated]
 * @property {string} [caution]
 * @property {string} [link_note]
 * @property {string} [integrity_note]
 * @property {string} [agent_version]
 * @property {Record<string, string>} [labels]
 * @property {Gpu[]} gpus
 * @property {Facts} [facts]
 * @property {Finding[]} findings
 * @property {Test[]} tests
 * @property {Soak} [soak]
 */

/**
 * @typedef {object} HostLine
 * @property {string} name
 * @property {Verdict} verdict
 * @property {string} state
 * @property {string} [source] absent for a host that never answered
 * @property {string} [reason]
 * @property {string[]} causes of its findings
 * @property {number} cohort an index in the fleet's cohorts
 * @property {(number | null)[]} worst its worst figure in each of the fleet's tests
 * @property {Record<string, Severity>} marks the tests in which it has a finding
 */

/**
 * @typedef {object} HostPair the worst result between two hosts in a multi-node test
 * @property {number} row the index, in the matrix's hosts, of the one that initiates
 * @property {number} column
 * @property {number} [value] the worst
 * @property {number} [share] of the group's usual figure
 * @property {'fault' | 'unmeasured'} [lack] why there is no value
 * @property {boolean} [partner_blamed] it stands out because of the column's host or switch
 */

/**
 * @typedef {object} HostMatrix
 * @property {string} test
 * @property {string} unit
 * @property {number} host_count the hosts in the test; `hosts` may list only some
 * @property {string[]} hosts
 * @property {string[]} marks for each host, why its pairs stand out; or ''
 * @property {HostPair[]} cells the worst first
 */

/**
 * @typedef {object} Fleet
 * @property {TestKind[]} tests
 * @property {string[]} cohorts
 * @property {HostLine[]} hosts
 * @property {HostMatrix[]} matrices
 */

export {};
