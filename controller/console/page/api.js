// Calls to /api/v1/. Each gives the reply's JSON, or throws an Error that says what went wrong.
import { queryText } from './links.js';

/** @import { Paged } from './api_types.js' */
/** @import { Query } from './links.js' */

/** An event of the window. */
export const SESSION_ENDED = 'fleetbw-session-ended';
const PAGE_MAX = 10000;

/** @param {string} path @param {Query} [query] */
export function apiLink(path, query = {}) {
  const text = queryText(query);
  return `/api/v1${path}${text && `?${text}`}`;
}

/** @param {string} link @param {RequestInit} request @returns {Promise<any>} */
async function call(link, request) {
  const reply = await fetch(link, request).catch(() => {
    throw new Error('The console does not answer. It may have stopped, or the network is down.');
  });
  if (reply.ok) return reply.status === 204 ? undefined : reply.json();
  if (reply.status === 401 && link !== apiLink('/session'))
    window.dispatchEvent(new Event(SESSION_ENDED));
  const body = await reply.json().catch(() => undefined); // a proxy's refusal is not JSON
  throw new Error(body?.error?.message ?? `The server answered with status ${reply.status}.`);
}

/** @param {string} path @param {Query} [query] */
export function get(path, query) {
  return call(apiLink(path, query), {});
}

/** @typedef {Paged & Record<string, any>} ListPage */

/** The first page, once `join` has added each later one to it.
 * @param {(place: Query) => Promise<any>} ask
 * @param {(first: ListPage, page: ListPage) => void} join */
async function gather(ask, join) {
  const first = await ask({ limit: PAGE_MAX });
  for (let /** @type {ListPage} */ page = first; page.next !== null;) {
    page = await ask({ limit: PAGE_MAX, offset: page.next });
    join(first, page);
  }
  return first;
}

/** @param {string} key
 * @returns {(first: Record<string, any>, page: Record<string, any>) => void} */
function joining(key) {
  return (first, page) => {
    first[key] = first[key].concat(page[key]);
  };
}

/** The first page of a list, with the items of all its pages under `key`.
 * @param {string} path @param {string} key @param {Query} [query] */
export function getAll(path, key, query) {
  return gather((place) => get(path, { ...query, ...place }), joining(key));
}

export function getInventory() {
  return gather((place) => get('/inventory', place), (first, page) => {
    joining('groups')(first, page);
    for (let i = 0; i < first.labels.length; i++)
      joining('values')(first.labels[i], page.labels[i]);
  });
}

/** With every host that the selection names. @param {object} selection */
export function selectAll(selection) {
  return gather((place) => post('/selection', selection, place), joining('hosts'));
}

/** @param {string} path @param {object} [body] @param {Query} [query] */
export function post(path, body = {}, query = {}) {
  return call(apiLink(path, query), { method: 'POST', body: JSON.stringify(body),
    headers: { 'Content-Type': 'application/json' } });
}

/** @param {string} path @param {Query} query @param {File} file */
export function upload(path, query, file) {
  return call(apiLink(path, query), { method: 'POST', body: file,
    headers: { 'Content-Type': 'application/octet-stream' } });
}

/** @param {string} path */
export function remove(path) {
  return call(apiLink(path), { method: 'DELETE' });
}
