// One host as it stands, or as one run found it.
import { html } from '../../report/html/dom.js';
import { hardwareText } from '../../report/html/host_view.js';
import { pageHead } from './answer.js';
import { get } from './api.js';
import { USUAL_SUITE, checkButton } from './checks.js';
import { copyLinkButton } from './controls.js';
import { downloadMenu } from './downloads.js';
import { figuresSection, hardwareSection, hostFindings, hostTitle } from './host_answer.js';
import { hostHistory } from './host_history.js';
import { hostPath, pageLink, runPath } from './links.js';
import { loader } from './states.js';
import { ago } from './time.js';

/** @import { Host } from './api_types.js' */

/** @param {Host} host @param {string} [run] */
function hostNotes(host, run) {
  const runLink = host.run && html('a', { href: runPath(host.run) }, `run ${host.run}`);
  return [
    hardwareText(host),
    run ? ['As found by ', runLink, host.provisional && ', which is still going']
      : runLink && ['Newest results, up to ', runLink],
    host.age_s !== undefined && [run ? 'Measured ' : 'Oldest result: ', ago(host.age_s)],
    run && html('a', { href: hostPath(host.name) }, 'As it stands now'),
  ];
}

/** @param {Host} host @param {string | undefined} run @param {boolean} operates */
function hostActions({ name, gpus, tests, in_inventory }, run, operates) {
  const compare = pageLink('/compare', { side: run ? `${name}@${run}` : name });
  return [
    copyLinkButton(hostPath(name, run)),
    tests.length > 0 && html('a', { class: 'button', href: compare }, 'Compare'),
    gpus.length > 0 && downloadMenu(`${run ? runPath(run) : '/fleet'}/report`, { host: name }),
    operates && in_inventory && checkButton('Check now', name, { suite: USUAL_SUITE }),
  ];
}

/** @type {import('./router.js').Page} */
export async function hostPage({ subject, query, session }) {
  const run = query.get('run') || undefined;
  /** @type {Host} */
  const host = await get(hostPath(subject), { run });
  const past = html('div');
  loader(past, () => hostHistory(host))();
  return [
    pageHead(hostTitle(host), { verdict: host.verdict, notes: hostNotes(host, run),
      actions: hostActions(host, run, session.role === 'operate') }),
    ...hostFindings(host, run), figuresSection(host),
    html('section', { id: 'history' }, html('h2', {}, 'History'), past), hardwareSection(host),
  ];
}
