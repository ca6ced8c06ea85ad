// A host's history: a chart for each test, and a table of its runs.
import { figure, groupBy, html, scroller } from '../lib/dom.js';
import { badge, countText, figureText, testTitle, unitText } from '../lib/words.js';
import { get } from './api.js';
import { button } from './controls.js';
import { historyChart, historyLegend } from './history_chart.js';
import { hostPath, pageLink, runPath } from './links.js';
import { sourceTag, stateText } from './page_head.js';
import { empty, loader } from './placeholders.js';
import { remember } from './router.js';
import { timeText } from './time.js';

/** @import { Cohort, Figures, History, HistoryEntry, Host } from './api_types.js' */

/** The API returns at most RUNS_MORE runs at a time. */
const [RUNS_AT_FIRST, RUNS_MORE] = [50, 200];
const [CHARTS_SHOWN, RUNS_SHOWN] = [6, 5];

/** Returns the cohort's median for a test, unless only one host had that test.
 * @param {Cohort | undefined} cohort @param {Figures} test */
function cohortMedian(cohort, test) {
  return cohort?.tests.find((one) => testTitle(one) === testTitle(test) && one.hosts > 1)?.median;
}

/** Returns a chart for each test. Simulated and real figures are never mixed in one chart.
 * @param {Host} host @param {History} past */
function charts(host, { history, cohort }) {
  const entries = history.filter((entry) =>
    (entry.source === 'simulated') === (host.source === 'simulated'));
  const results = entries.flatMap((entry) => entry.tests.flatMap((test) =>
    (test.median ? { entry, test, median: test.median } : [])));
  return [...groupBy(results, ({ test }) => test.name)].map(([name, ofTest]) => {
    const [{ test: newest }] = ofTest;
    const usual = cohortMedian(cohort, newest);
    const steps = ofTest.toReversed().map(({ entry, test, median }) => ({
      run: entry.run, href: hostPath(host.name, entry.run), time: entry.measured_at, median,
      worst: test.worst ?? median, cohort: cohortMedian(entry.cohort, test),
      otherSettings: test.variant !== newest.variant,
    }));
    const note = unitText(newest) + (usual ? `; its cohort has ${figureText(usual)}` : '');
    return { runs: ofTest.length, chart: figure(name, note, historyChart(newest, steps, usual)) };
  }).sort((a, b) => b.runs - a.runs).map(({ chart }) => chart);
}

/** @param {string} name @param {HistoryEntry[]} entries @param {HistoryEntry} newest */
function runTable(name, entries, newest) {
  const side = (/** @type {HistoryEntry} */ entry) => `${name}@${entry.run}`;
  return scroller(html('table', { class: 'rows' },
    html('tr', {}, ['Run', 'When', 'What', 'Verdict', 'Findings', 'Figures'].map((title) =>
      html('th', { scope: 'col' }, title))),
    entries.map((entry) => html('tr', {},
      html('th', { scope: 'row' }, html('a', { href: runPath(entry.run) }, `Run ${entry.run}`)),
      html('td', {}, timeText(entry.measured_at)),
      html('td', {}, entry.what, ' ', sourceTag(entry.source)),
      html('td', {}, badge(entry.verdict), entry.state !== 'done' && ` ${stateText(entry.state)}`),
      html('td', { class: 'id' }, entry.causes.join(', ')),
      html('td', {}, entry.tests.length > 0 && [
        html('a', { href: hostPath(name, entry.run) }, 'Show'), entry !== newest && ', ',
        entry !== newest && html('a',
          { href: pageLink('/compare', { side: [side(entry), side(newest)] }) },
          `compare with run ${newest.run}`)])))));
}

/** @param {string} title @param {Element} content @param {boolean} [open] */
function folded(title, content, open) {
  return html('details', { class: 'more', open: open && '' }, html('summary', {}, title), content);
}

/** @param {string} name @param {number} count of the newest runs @returns {Promise<History>} */
async function getHistory(name, count) {
  const ask = (/** @type {number} */ offset) => get(`/history/${encodeURIComponent(name)}`,
    { offset, limit: Math.min(count - offset, RUNS_MORE) });
  const past = await ask(0);
  for (let { next } = past; next !== null && next < count;) {
    const page = await ask(next);
    past.history.push(...page.history);
    ({ next } = page);
  }
  return past;
}

/** @param {Host} host @param {History} past @param {() => void} showEarlier */
function historyView(host, past, showEarlier) {
  const { history, total } = past;
  if (!history.length) return empty('No run of this host has ended yet.');
  const all = charts(host, past);
  const newest = history.find((entry) => entry.tests.length) ?? history[0];
  const panels = (/** @type {Element[]} */ some) => html('div', { class: 'panels narrow' }, some);
  const more = Math.min(total - history.length, RUNS_MORE);
  return [
    more > 0 && html('p', { class: 'muted' }, `The newest ${history.length} of ${total} runs. `,
      button(`Show ${countText(more, 'earlier run')}`, showEarlier)),
    all.length > 0 && historyLegend(), panels(all.slice(0, CHARTS_SHOWN)),
    all.length > CHARTS_SHOWN
      && folded(countText(all.length - CHARTS_SHOWN, 'more test'), panels(all.slice(CHARTS_SHOWN))),
    runTable(host.name, history.slice(0, RUNS_SHOWN), newest),
    history.length > RUNS_SHOWN && folded(countText(history.length - RUNS_SHOWN, 'earlier run'),
      runTable(host.name, history.slice(RUNS_SHOWN), newest), history.length > RUNS_AT_FIRST),
  ];
}

/** Returns the history section. The number of runs shown is kept in the page's URL, as `runs`.
 * @param {URLSearchParams} query */
export function hostHistory(query) {
  const element = html('div');
  let count = Math.max(Math.floor(Number(query.get('runs'))) || 0, RUNS_AT_FIRST);
  let /** @type {Host} */ host;
  const showEarlier = () => {
    count += RUNS_MORE;
    remember(pageLink(location.pathname, { run: query.get('run'), runs: count }));
    load();
  };
  const load = loader(element,
    async () => historyView(host, await getHistory(host.name, count), showEarlier));
  const runKey = (/** @type {Host | undefined} */ one) =>
    one && `${one.run} ${one.state} ${one.running}`;
  return {
    element,
    /** Loads the history the first time, and again whenever a run has ended.
     * @param {Host} latest */
    show(latest) {
      const changed = runKey(latest) !== runKey(host);
      host = latest;
      if (changed) load();
    },
  };
}
