// A menu of the formats in which something can be saved.
import { html } from '../../report/html/dom.js';
import { apiLink } from './api.js';

/** @import { Query } from './links.js' */

export const COMPARISON_FORMATS =
  { html: 'HTML', markdown: 'Markdown', text: 'Text', csv: 'CSV', json: 'JSON' };
const REPORT_FORMATS = { ...COMPARISON_FORMATS, junit: 'JUnit', prometheus: 'Prometheus' };

/** @param {string} path @param {Query} [query] @param {Record<string, string>} [formats] */
export function downloadMenu(path, query, formats = REPORT_FORMATS) {
  return html('details', { class: 'menu' }, html('summary', { class: 'button' }, 'Download'),
    html('div', {}, Object.entries(formats).map(([format, title]) =>
      html('a', { href: apiLink(path, { ...query, format }), download: '' }, title))));
}

export function closeMenusOnLeaving() {
  const open = () => document.querySelectorAll('.menu[open] summary');
  document.addEventListener('click', ({ target }) => {
    for (const summary of open())
      if (summary !== target) summary.parentElement?.removeAttribute('open');
  });
  document.addEventListener('keydown', ({ key }) => {
    if (key !== 'Escape') return;
    for (const summary of open()) {
      summary.parentElement?.removeAttribute('open');
      /** @type {HTMLElement} */ (summary).focus();
    }
  });
}
