// The types of the API's replies, with only the members that the page uses. openapi.yaml has them
// all.

/** @import * as Chart from '../lib/types.js' */
/** @typedef {Chart.Verdict} Verdict */

/** @typedef {{name: string, role: 'view' | 'operate', version: string}} Session */
/** @typedef {Record<Verdict | 'hosts' | 'simulated', number>} Tally */
/** @typedef {{total: number, next: number | null}} Paged */

/**
 * @typedef {object} Figures one test on one host
 * @property {string} name
 * @property {string} unit
 * @property {'higher' | 'lower'} better
 * @property {number} [median]
 * @property {number} [worst]
 * @property {string} [status]
 * @property {string} [reason]
 * @property {string} [variant]
 */

/**
 * @typedef {object} HostEvent
 * @property {string} name
 * @property {string} state
 * @property {string} [source]
 * @property {string} [reason]
 * @property {string} [caution]
 * @property {string} [hardware]
 * @property {Figures[]} tests
 */

/**
 * @typedef {object} HostLine
 * @property {string} name
 * @property {Verdict} verdict
 * @property {string} state
 * @property {string[]} causes
 * @property {string} [source]
 * @property {string} [reason]
 * @property {string} [hardware]
 * @property {string} [cohort]
 * @property {string[]} [groups]
 * @property {Record<string, string>} [labels]
 * @property {number} [age_s]
 * @property {Figures[]} [tests]
 * @property {'warn' | 'fail'} [open] set by the page: an open fault that is worse than the verdict
 */

/**
 * @typedef {Paged & {revision: number, updating: boolean, problem?: string, summary: Tally,
 *   hosts: HostLine[]}} Fleet
 */

/**
 * @typedef {Chart.Finding & {id: string, title: string, host: string, source: string,
 *   test?: string, value?: number, expected?: number, expected_by?: string, unit?: string,
 *   reason?: string, acknowledged?: boolean}} Finding
 */

/** @typedef {{by?: string, note: string, at: string}} Remark */
/** @typedef {'new' | 'worse' | 'back' | 'closed'} Change */

/**
 * @typedef {{change: Change | 'acknowledged', at: string, run?: string, by?: string, text: string}}
 *   FaultEvent
 */

/**
 * @typedef {object} Fault
 * @property {string} id
 * @property {string} host
 * @property {number[]} gpus
 * @property {string} [nic]
 * @property {string[]} [switches]
 * @property {string} cause
 * @property {'warn' | 'fail'} severity
 * @property {'open' | 'acknowledged' | 'closed'} state
 * @property {Change} [change]
 * @property {string} source
 * @property {string} first_seen
 * @property {string} since
 * @property {string} last_seen
 * @property {string} last_run
 * @property {number} times_opened
 * @property {string} [serial]
 * @property {string} [chassis_serial]
 * @property {string} [product]
 * @property {string} [driver_version]
 * @property {{index?: number, name?: string, pci_address?: string, serial?: string, uuid?: string,
 *   vbios?: string}[]} devices
 * @property {string} finding
 * @property {string} title
 * @property {string} message
 * @property {string} action
 * @property {string[]} evidence
 * @property {string} [test]
 * @property {number} [value]
 * @property {number} [expected]
 * @property {string} [unit]
 * @property {string} [needs]
 * @property {string} [close_with]
 * @property {{run: string, at: string, soak_s: number, passed: boolean}} [burn_in]
 * @property {Remark & {until?: string}} [acknowledged]
 * @property {Remark & {how: string, run?: string}} [closed]
 * @property {string} [silenced]
 * @property {FaultEvent[]} [log]
 */

/**
 * @typedef {object} Verification
 * @property {string} id
 * @property {'running' | 'done' | 'cancelled' | 'failed'} state
 * @property {string} [problem]
 * @property {string} started
 * @property {string} [ended]
 * @property {string} started_by
 * @property {string} [cancelled_by]
 * @property {number} hosts
 * @property {number} steps
 * @property {string[]} runs
 * @property {string[]} [ids]
 * @property {number} [skipped_soak_s]
 * @property {Fault[]} [faults]
 * @property {{host: string, reason: string}[]} [unmeasured]
 */

/** @typedef {{run: Run, hosts: string[]}} BlockingRun */

/**
 * @typedef {Omit<Chart.Host, 'findings'> & {findings: Finding[], silenced: Finding[],
 *   open_faults: Fault[], in_inventory: boolean, run?: string, provisional?: boolean,
 *   running?: string[], age_s?: number, offer?: string}} Host
 */

/**
 * @typedef {object} Cohort
 * @property {string} name
 * @property {number} hosts
 * @property {(Chart.TestKind & {hosts: number, median: number})[]} tests
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {'running' | 'done' | 'cancelled' | 'interrupted'} state
 * @property {string} started
 * @property {string} [ended]
 * @property {string} [started_by]
 * @property {string} [offer]
 * @property {string} [cancelled_by]
 * @property {Record<string, string>} [labels]
 * @property {string} [suite]
 * @property {string} what
 * @property {number} hosts
 * @property {string} host_list
 * @property {boolean} can_cancel
 * @property {Tally} [summary]
 * @property {string[]} [tests]
 * @property {Cohort[]} [cohorts]
 */

/**
 * @typedef {object} Progress
 * @property {string} stage
 * @property {number} share
 * @property {Record<string, number>} states
 * @property {boolean} cancelling
 */

/**
 * @typedef {object} HistoryEntry
 * @property {string} run
 * @property {string} what
 * @property {string} measured_at
 * @property {string} [source]
 * @property {string} state
 * @property {Verdict} verdict
 * @property {string[]} causes
 * @property {Figures[]} tests
 * @property {Cohort} [cohort]
 */

/** @typedef {Paged & {cohort?: Cohort, history: HistoryEntry[]}} History */

/**
 * @typedef {object} Inventory
 * @property {number} hosts
 * @property {{name: string, hosts: number}[]} groups
 * @property {{key: string, values: {value: string, hosts: number}[]}[]} labels
 */

/**
 * @typedef {{suites: string[], tests: {name: string, summary: string, suites: string[]}[]}}
 *   Catalogue
 */

/**
 * @typedef {{all?: boolean, hosts?: string[], groups?: string[], labels?: Record<string, string>,
 *   list?: string}} Selection
 */

/** @typedef {{count: number, hosts: string[], host_list: string, unknown: string[]}} Selected */
/** @typedef {Paged & {hosts: {name: string, in_inventory: boolean}[]}} HostNames */

export {};
