// A running check's figures so far: a table for each kind of hardware, and a row for each test.
import { groupBy, html, scroller, wrappable } from '../lib/dom.js';
import { median, shade, shortfall } from '../lib/scale.js';
import { countText, figureText, percentText, testTitle } from '../lib/words.js';
import { sourceTag } from './page_head.js';

/** @import { Figures, HostEvent } from './api_types.js' */
/** @typedef {Omit<HostEvent, 'tests'> & {tests: Map<string, Figures>}} LiveHost */

/** @param {string} name of the test @param {LiveHost[]} hosts @param {boolean} several */
function figureCells(name, hosts, several) {
  const results = hosts.flatMap((host) => host.tests.get(name) ?? []);
  const measured = hosts.flatMap((host) => {
    const test = host.tests.get(name);
    return test?.median && test.worst ? { host, usual: test.median, worst: test.worst } : [];
  });
  const [test] = results;
  if (!measured.length) {
    const words = !test ? '…' : test.status === 'ok' ? 'measured'
      : [test.status, test.reason].filter(Boolean).join(': ');
    return [html('td', { colspan: several ? 4 : 3, class: 'muted wrap' }, words)];
  }
  const usual = median(measured.map((one) => one.usual));
  const gapOf = (/** @type {{worst: number}} */ one) => shortfall(test, one.worst, usual);
  const last = measured.reduce((a, b) => (gapOf(b) > gapOf(a) ? b : a));
  const standsOut = shade(gapOf(last)) !== 'shade0';
  return [
    html('td', { class: 'number' }, html('b', {}, figureText(usual, test.unit)), ` ${test.unit}`),
    html('td', { class: 'number' }, figureText(last.worst, test.unit)),
    html('td', {}, standsOut && html('span', { class: `gap ${shade(gapOf(last))}` },
      `${percentText(gapOf(last))} worse`), standsOut && several && ` ${last.host.name}`),
    several && html('td', { class: 'number' }, results.length.toLocaleString('en')),
  ];
}

/** Returns a test's row, or one for each of its variants.
 * @param {string} name @param {LiveHost[]} hosts @param {boolean} several */
function testRows(name, hosts, several) {
  const row = (/** @type {string} */ title, /** @type {LiveHost[]} */ some) => html('tr', {},
    html('th', { scope: 'row', class: 'id' }, wrappable(title)), figureCells(name, some, several));
  const variants = groupBy(hosts.filter((host) => host.tests.get(name)?.median),
    (host) => host.tests.get(name)?.variant);
  return variants.size < 2 ? [row(name, hosts)]
    : [...variants].map(([variant, some]) => row(testTitle({ name, variant }), some));
}

/** @param {LiveHost[]} hosts @param {string[]} asked the run's tests @param {boolean} several */
export function liveFigures(hosts, asked, several) {
  const working = hosts.filter((host) =>
    host.tests.size || (host.hardware && host.state !== 'busy'));
  const groups = groupBy(working, (host) => `${host.source} ${host.hardware}`);
  return [...groups.values()].map((group) => {
    const names = new Set(asked);
    for (const host of group) for (const name of host.tests.keys()) names.add(name);
    const column = (/** @type {string} */ title, style = 'number') =>
      html('th', { scope: 'col', class: style }, title);
    return html('section', {},
      html('h3', {}, group[0].hardware ?? 'Unknown hardware', ' ', sourceTag(group[0].source),
        several && html('small', {}, ` ${countText(group.length, 'host')}`)),
      scroller(html('table', { class: 'rows' },
        html('tr', {}, column('Test', ''), column('Median'), column('Worst'),
          column('Against the median', ''), several && column('Hosts')),
        [...names].flatMap((name) => testRows(name, group, several)))));
  });
}
