// One host's answer and evidence, for its own page and for a run of that host alone.
import { html } from '../../report/html/dom.js';
import { hardwareParts, measuredParts } from '../../report/html/host_view.js';
import { countText } from '../../report/html/words.js';
import { OUTCOME_WORDS, sourceNotices, stateText } from './answer.js';
import { findingCard } from './findings.js';
import { findingAnchor } from './links.js';

/** @import { Host } from './api_types.js' */

/** @type {Record<string, string>} */
const UNJUDGED = {
  busy: 'was busy', unreachable: 'could not be reached', timed_out: 'timed out',
  pending: 'has not been checked', running: 'is being checked', done: 'was not wholly measured',
};

/** @param {Host} host */
export function hostTitle({ name, verdict, state }) {
  return [html('bdi', {}, name), ` ${verdict === 'unknown'
    ? UNJUDGED[state] ?? 'has no verdict' : OUTCOME_WORDS[verdict]}`];
}

/** @param {Host} host */
function gapNotice({ state, reason, findings }) {
  if (state === 'busy') {
    return html('p', { class: 'notice' }, html('b', {}, 'Busy'), reason && `: ${reason}`, '. ',
      'Real work was left alone, and the host was judged by its links, clocks and error counters.',
      !findings.length && ' Those show nothing wrong; check it again when it is idle.');
  }
  return reason && state !== 'pending' && html('p', { class: 'notice' },
    html('b', { class: 'sentence' }, state === 'done' ? 'incomplete' : stateText(state)),
    `: ${reason}`);
}

/** @param {Host} host @param {string} [run] */
export function hostFindings(host, run) {
  const { findings, silenced, verdict, tests } = host;
  const sought = location.hash.slice(1);
  const gone = sought.startsWith('finding-') && !findings.some((f) => findingAnchor(f) === sought);
  const measured = tests.filter((test) => test.cells.length).length;
  return [
    ...sourceNotices(host.gpus.length ? [host] : []), gapNotice(host),
    gone && html('p', { class: 'notice' }, 'The finding that this link names is not open here.'),
    ...findings.map((finding) => findingCard(finding, run)),
    verdict === 'pass' && html('p', { class: 'cause pass' },
      `Nothing was found in ${countText(measured, 'test')}, or in the host's facts.`),
    ...silenced.map(({ cause, message, reason }) => html('p', { class: 'muted' },
      html('b', {}, 'Silenced by the policy'), ` (${reason}): `, html('code', {}, cause),
      ` ${message}`)),
  ];
}

/** @param {Host} host */
export function figuresSection(host) {
  return (host.tests.length > 0 || host.soak)
    && html('section', { id: 'figures' }, html('h2', {}, 'Figures'), measuredParts(host));
}

/** @param {Host} host */
export function hardwareSection(host) {
  return host.gpus.length > 0
    && html('section', { id: 'hardware' }, html('h2', {}, 'Hardware'), hardwareParts(host));
}
