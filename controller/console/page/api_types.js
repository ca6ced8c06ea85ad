// What the API gives, as far as the page uses it. openapi.yaml has the whole.

/** @import * as Chart from '../../report/html/types.js' */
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
 * @property {{buffer_mib?: number, affinity?: boolean}} [settings]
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
 */

/**
 * @typedef {Paged & {revision: number, updating: boolean, problem?: string, summary: Tally,
 *   hosts: HostLine[]}} Fleet
 */

/**
 * @typedef {Chart.Finding & {id: string, title: string, host: string, source: string,
 *   test?: string, value?: number, expected?: number, expected_by?: string, unit?: string,
 *   reason?: string}} Finding
 */

/**
 * @typedef {Omit<Chart.Host, 'findings'> & {findings: Finding[], silenced: Finding[],
 *   in_inventory: boolean, run?: string, provisional?: boolean, age_s?: number}} Host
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
