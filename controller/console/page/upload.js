// The form that stores a vendor's file as a run.
import { html } from '../../report/html/dom.js';
import { upload } from './api.js';
import { field, nameInput } from './controls.js';
import { runPath } from './links.js';
import { actionForm, replace } from './states.js';

/** @import { Run } from './api_types.js' */

/** @param {(side: string) => Promise<void>} stored is told how a comparison names it */
export function uploadForm(stored) {
  const receipt = html('div', { class: 'receipt', role: 'status' });
  const form = actionForm({ class: 'toolbar upload' }, async (values) => {
    const file = /** @type {File} */ (values.get('file'));
    const text = (/** @type {string} */ name) => `${values.get(name)}`.trim();
    replace(receipt);
    /** @type {{run: Run, hosts: string[], warnings: string[]}} */
    const { run, hosts, warnings } = await upload('/imports', {
      filename: file.name, host: text('host'), encoding: text('encoding'),
      label: ['vendor', 'price'].filter(text).map((key) => `${key}=${text(key)}`),
    }, file);
    await stored(hosts.length === 1 ? `${hosts[0]}@${run.id}` : `@${run.id}`);
    form.reset();
    replace(receipt, html('p', {}, `Stored ${file.name} as `,
      html('a', { href: runPath(run.id) }, `run ${run.id}`), '.'),
    warnings.map((warning) => html('p', { class: 'sign warn' }, warning)));
  },
  field("nvbandwidth's output, or a fleetbw export",
    html('input', { type: 'file', name: 'file', required: '' })),
  field('Host', nameInput({ name: 'host', placeholder: 'From the file' })),
  field('Vendor', nameInput({ name: 'vendor' })),
  field('Price of one host', nameInput({ name: 'price', placeholder: '249900 EUR' })),
  field('Encoding', nameInput({ name: 'encoding', placeholder: 'UTF-8' })),
  html('button', {}, 'Upload'), receipt);
  return form;
}
