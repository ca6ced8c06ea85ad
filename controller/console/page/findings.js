// Findings: in full on a host's page, and in brief, by cause, for many hosts.
import { groupBy, html, svg } from '../../report/html/dom.js';
import { findingAdvice } from '../../report/html/host_view.js';
import { badge, countText, figureText, percentText } from '../../report/html/words.js';
import { sourceTag } from './answer.js';
import { button, copyLinkButton } from './controls.js';
import { findingAnchor, findingPath } from './links.js';

/** @import { Finding } from './api_types.js' */

const BRIEFS_AT_FIRST = 4;
const BRIEFS_MORE = 100;

/** @param {Finding} finding */
function gpusText({ gpus }) {
  return gpus.length > 2 ? countText(gpus.length, 'GPU')
    : gpus.map((gpu) => `gpu${gpu}`).join(', ');
}

/** @param {number} value @param {number} expected */
function gapText(value, expected) {
  return `${percentText(Math.abs(value / expected - 1))} ${value < expected ? 'below' : 'above'}`;
}

/** @param {Finding} finding */
function quotedFigure({ value, expected, expected_by, unit }) {
  if (!value || !expected) return null;
  const level = 120 * Math.min(value / expected, expected / value);
  return html('p', { class: 'quoted' },
    html('span', {}, html('b', {}, figureText(value)), ` ${unit}`),
    svg('svg', { class: 'gauge', width: 120, height: 10, 'aria-hidden': 'true' },
      svg('rect', { width: 120, height: 10, rx: 2 }),
      svg('rect', { class: 'level', width: level, height: 10, rx: 2 })),
    html('span', {}, `${gapText(value, expected)} the ${figureText(expected)} expected`,
      expected_by && ` (${expected_by})`));
}

/** @param {Finding} finding @param {string} [run] */
export function findingCard(finding, run) {
  const { severity, title, cause, source, message } = finding;
  const gpus = gpusText(finding);
  return html('article', { class: `cause ${severity}`, id: findingAnchor(finding) },
    html('div', { class: 'cause-head' },
      html('h2', {}, badge(severity), ` ${title}`, gpus && `: ${gpus}`, ' ',
        html('code', {}, cause), ' ', sourceTag(source)),
      copyLinkButton(findingPath(finding, run), { class: 'plain' })),
    quotedFigure(finding), html('p', {}, message), findingAdvice(finding));
}

/** @param {Finding} finding @param {string} [run] */
function brief(finding, run) {
  const { host, value, expected, unit, message } = finding;
  return html('li', {}, html('a', { href: findingPath(finding, run), title: message },
    html('span', {}, html('bdi', {}, host), ` ${gpusText(finding)}`),
    value && expected
      ? html('small', {}, `${figureText(value)} ${unit}, ${gapText(value, expected)}`) : null));
}

/** @param {Finding[]} like of one cause and severity @param {string} [run] */
function causeCard(like, run) {
  const { severity, title } = like[0];
  const list = html('ul', {}, like.slice(0, BRIEFS_AT_FIRST).map((one) => brief(one, run)));
  const moreText = () => `Show more (${like.length - list.childElementCount})`;
  const more = button(moreText(), () => {
    const from = list.childElementCount;
    list.append(...like.slice(from, from + BRIEFS_MORE).map((one) => brief(one, run)));
    list.children[from].querySelector('a')?.focus();
    more.textContent = moreText();
    more.hidden = list.childElementCount === like.length;
  }, { class: 'plain' });
  return html('section', { class: `cause briefs ${severity}` },
    html('h3', {}, badge(severity), ` ${title}`), list, like.length > BRIEFS_AT_FIRST && more);
}

/** @param {Finding[]} findings failures first @param {string} [run] */
export function findingsByCause(findings, run) {
  return [...groupBy(findings, ({ severity, cause }) => `${severity} ${cause}`).values()]
    .map((like) => causeCard(like, run));
}
