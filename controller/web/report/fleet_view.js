// Draws the fleet as a whole: its heat map, and each test's distribution. Each host is represented
// by its worst figure in each test, and is compared only with its own cohort.
import { OUTLIER_SIGN, OUTLYING_SHARE, distribution } from '../lib/distribution.js';
import { figure, groupBy, html, legend } from '../lib/dom.js';
import { heatMap, tileSize } from '../lib/heat_map.js';
import { hostMatrices } from '../lib/host_matrix.js';
import { median, shadeLegend, shortfall } from '../lib/scale.js';
import {
  VERDICT_SIGNS, countText, figureText, hostLink, percentText, testTitle, unitText,
} from '../lib/words.js';

/** @import { Fleet, HostLine } from '../lib/types.js' */
/** @typedef {{name: string, hosts: HostLine[], medians: (number | undefined)[]}} Cohort */

/** How many of a cohort's distributions are drawn at first. The others start collapsed. */
const DISTRIBUTIONS_SHOWN = 9;

/** Returns the cohorts, the largest first. @param {Fleet} fleet @returns {Cohort[]} */
function cohortsOf(fleet) {
  return [...groupBy(fleet.hosts, (host) => host.cohort)].map(([index, hosts]) => ({
    name: fleet.cohorts[index] || 'Hardware unknown',
    hosts,
    medians: fleet.tests.map((_, test) => {
      const values = hosts.flatMap((host) => host.worst[test] ?? []);
      return values.length ? median(values) : undefined;
    }),
  })).sort((a, b) => b.hosts.length - a.hosts.length);
}

/** @param {Cohort} cohort */
function cohortHeading({ name, hosts }) {
  return html('h3', {}, name, html('small', {}, ` ${countText(hosts.length, 'host')}`));
}

/** @param {Fleet} fleet @param {Cohort} cohort @param {HostLine} host @param {number[]} indices */
function tileOf({ tests }, { medians }, host, indices) {
  let worst;
  for (const index of indices) {
    const [value, usual] = [host.worst[index], medians[index]];
    if (!value || !usual) continue;
    const share = shortfall(tests[index], value, usual);
    if (!worst || share > worst.share) worst = { share, value, usual, test: tests[index] };
  }
  const note = [host.causes.join(', '), host.reason, worst && `${worst.test.name}: `
    + `${figureText(worst.value)} ${worst.test.unit}, median ${figureText(worst.usual)}`];
  return { name: host.name, verdict: host.verdict, href: hostLink(host.name),
    shortfall: worst?.share, note: note.filter(Boolean).join('\n') };
}

/** @param {Fleet} fleet @param {Cohort[]} cohorts */
function heatMapSection(fleet, cohorts) {
  const all = [...fleet.tests.keys()];
  const main = all.filter((index) => fleet.tests[index].main);
  const choice = html('select', {},
    main.length > 0 && main.length < all.length
      && html('option', { value: 'main' }, 'the worst of the main tests'),
    html('option', { value: 'all' }, 'the worst of all tests'),
    fleet.tests.map((test, index) => html('option', { value: index }, testTitle(test))));
  const maps = html('div');
  const draw = () => {
    const indices = { main, all }[choice.value] ?? [Number(choice.value)];
    maps.replaceChildren(...cohorts.flatMap((cohort) => [cohortHeading(cohort),
      heatMap(cohort.hosts.map((host) => tileOf(fleet, cohort, host, indices)),
        tileSize(fleet.hosts.length))]));
  };
  choice.addEventListener('change', draw);
  draw();
  return html('section', { id: 'fleet' }, html('h2', {}, 'The fleet'),
    html('p', {}, html('label', {}, 'A tile for each host, shaded by ', choice)),
    shadeLegend("its cohort's median"), maps);
}

/** @param {Fleet} fleet @param {Cohort} cohort @param {number} index */
function testFigure({ tests }, { hosts }, index) {
  const test = tests[index];
  const points = hosts.flatMap(({ name, worst, marks }) => {
    const value = worst[index];
    return value ? { name, value, href: hostLink(name), severity: marks[test.name] } : [];
  });
  const lacking = hosts.length - points.length;
  return figure(testTitle(test),
    `${unitText(test)}${lacking ? `; no figure from ${countText(lacking, 'host')}` : ''}`,
    distribution(test, points));
}

/** @param {Fleet} fleet @param {Cohort} cohort */
function cohortDistributions(fleet, cohort) {
  const marked = new Set(cohort.hosts.flatMap((host) => Object.keys(host.marks)));
  const rank = (/** @type {number} */ index) =>
    (fleet.tests[index].main ? 0 : marked.has(fleet.tests[index].name) ? 1 : 2);
  const indices = [...fleet.tests.keys()].filter((index) => cohort.medians[index])
    .sort((a, b) => rank(a) - rank(b));
  if (cohort.hosts.length < 2 || !indices.length) return [];
  const panels = (/** @type {number[]} */ some) => html('div', { class: 'panels narrow' },
    some.map((index) => testFigure(fleet, cohort, index)));
  const rest = indices.slice(DISTRIBUTIONS_SHOWN);
  const more = html('details', { class: 'more' },
    html('summary', {}, countText(rest.length, 'more test')));
  more.addEventListener('toggle', () => more.append(panels(rest)), { once: true });
  return [cohortHeading(cohort), panels(indices.slice(0, DISTRIBUTIONS_SHOWN)),
    rest.length > 0 && more];
}

/** @param {Fleet} fleet */
export function fleetView(fleet) {
  const cohorts = cohortsOf(fleet);
  const charts = cohorts.flatMap((cohort) => cohortDistributions(fleet, cohort));
  const sign = (/** @type {string} */ text, style = '') => html('b', { class: style }, text);
  return html('div', {}, heatMapSection(fleet, cohorts),
    fleet.matrices.length > 0 && hostMatrices(fleet.matrices, hostLink),
    charts.length > 0 && html('section', { id: 'tests' }, html('h2', {}, 'Each test'),
      html('p', { class: 'muted' }, 'Hosts are counted by their worst figure. One with errors or '
        + 'corrupt data is marked at the worst figure that it did give.'),
      legend([sign(VERDICT_SIGNS.fail, 'sign fail'), 'fail'],
        [sign(VERDICT_SIGNS.warn, 'sign warn'), 'warning'],
        [sign(OUTLIER_SIGN),
          `${percentText(OUTLYING_SHARE)} or more from the median, with no finding`]),
      charts));
}
