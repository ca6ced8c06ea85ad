// Starting a check.
import { html } from '../../report/html/dom.js';
import { post } from './api.js';
import { runPath } from './links.js';
import { navigate } from './router.js';
import { actionForm } from './states.js';

/** @import { Selected, Selection } from './api_types.js' */
/** @typedef {{suite?: string, tests?: string[], parallel?: number}} Work */

/** What is run unless something else is asked for. */
export const USUAL_SUITE = 'quick';

/** Starts it, and shows it. @param {Selection} select @param {Work} work */
export async function startCheck(select, work) {
  navigate(runPath((await post('/runs', { select, ...work })).id));
}

/** Whether a range is still being typed. @param {string} list */
export function isUnfinished(list) {
  return /\[[^\]]*$/.test(list);
}

/** @param {Selected} selected */
export function unknownText({ unknown }) {
  const more = unknown.length > 5 ? ' and others' : '';
  return `Not in the inventory: ${unknown.slice(0, 5).join(', ')}${more}.`;
}

/** @param {string} title @param {string} host @param {Work} work */
export function checkButton(title, host, work) {
  const hint = `Loads 1 host with ${work.suite ? `suite ${work.suite}` : 'the same tests'}`;
  return actionForm({ class: 'one-button' }, () => startCheck({ hosts: [host] }, work),
    html('button', { class: 'primary', title: hint }, title));
}
