// One run: live while it goes, and then its answer, at the same address.
import { OUTLIER_SIGN, OUTLYING_SHARE, distribution } from '../../report/html/distribution.js';
import { figure, groupBy, html } from '../../report/html/dom.js';
import { hostMatrices } from '../../report/html/host_matrix.js';
import { countText, percentText, unitText } from '../../report/html/words.js';
import { overallVerdict, pageHead, sourceNotices, tallyText } from './answer.js';
import { get, getAll } from './api.js';
import { checkButton } from './checks.js';
import { copyLinkButton } from './controls.js';
import { downloadMenu } from './downloads.js';
import { findingsByCause } from './findings.js';
import { figuresSection, hardwareSection, hostFindings, hostTitle } from './host_answer.js';
import { hostBoard } from './host_board.js';
import { hostPath, runPath } from './links.js';
import { liveRun } from './live_run.js';
import { loader } from './states.js';
import { durationText, pause, since } from './time.js';

/** @import { Cohort, Finding, Host, HostLine, Run } from './api_types.js' */
/** @import { Visit } from './router.js' */

const UPDATING_POLL_MS = 500;

/** @param {Run} run */
function runNotes({ id, what, started, ended, started_by }) {
  return [`Run ${id}, ${what}`, ['Started ', since(started), started_by && ` by ${started_by}`],
    ended && `Took ${durationText((Date.parse(ended) - Date.parse(started)) / 1000)}`];
}

/** @param {Run} run */
function endingNotice({ state }) {
  return state !== 'done' && html('p', { class: 'notice' },
    html('b', {}, `This run was ${state}.`), ' What had arrived by then is kept.');
}

/** @param {Run} run */
function runActions({ id }) {
  return [copyLinkButton(runPath(id)), downloadMenu(`${runPath(id)}/report`)];
}

/** A run of one host has no cohort, and may lack the test that failed before. So a host can pass
 * it and still have findings in the fleet. @param {Host} host @param {AbortSignal} signal */
async function otherFindings({ name, findings }, signal) {
  while ((await get('/fleet', { limit: 1 })).updating) await pause(UPDATING_POLL_MS, signal);
  /** @type {Finding[]} */
  const open = (await getAll('/fleet/findings', 'findings', { search: name })).findings;
  const others = open.filter((one) => one.host === name && !findings.some((f) => f.id === one.id));
  return others.length > 0 && [html('h2', {}, 'Also open on this host'),
    html('p', { class: 'muted' }, 'From its other runs, or from holding it against the fleet.'),
    ...findingsByCause(others)];
}

/** @param {Run} run @param {Visit} visit */
async function oneHostRun(run, { session, signal }) {
  const [{ name }] = (await get(`${runPath(run.id)}/hosts`)).hosts;
  /** @type {Host} */
  const host = await get(hostPath(name), { run: run.id });
  const others = html('section', { id: 'others' });
  if (host.in_inventory) loader(others, () => otherFindings(host, signal))();
  const work = run.suite ? { suite: run.suite } : { tests: run.tests };
  return [
    pageHead(hostTitle(host), { verdict: host.verdict,
      notes: [...runNotes(run), html('a', { href: hostPath(name) }, 'Its page and history')],
      actions: [...runActions(run), session.role === 'operate' && host.in_inventory
        && Boolean(run.suite ?? run.tests?.length) && checkButton('Check again', name, work)] }),
    endingNotice(run), ...hostFindings(host, run.id), others, figuresSection(host),
    hardwareSection(host),
  ];
}

/** @param {Run} run @param {Cohort} cohort @param {HostLine[]} hosts
 * @param {Map<string, Finding[]>} findings by host */
function cohortCharts({ id }, { name, tests }, hosts, findings) {
  const charts = tests.map((test) => {
    const points = hosts.flatMap((host) => {
      const value = host.tests?.find((one) => one.name === test.name)?.worst;
      const severity = findings.get(host.name)?.find((one) => one.test === test.name)?.severity;
      return value ? { name: host.name, href: hostPath(host.name, id), value, severity } : [];
    });
    return points.length > 1 && figure(test.name, unitText(test), distribution(test, points));
  });
  return charts.some(Boolean) ? [
    html('h3', {}, name, html('small', {}, ` ${countText(hosts.length, 'host')}`)),
    html('div', { class: 'panels narrow' }, charts)] : [];
}

/** @param {Run} run @param {Finding[]} findings */
async function distributions(run, findings) {
  /** @type {HostLine[]} */
  const hosts = (await getAll(`${runPath(run.id)}/hosts`, 'hosts', { figures: true })).hosts;
  const members = groupBy(hosts, (host) => host.cohort);
  const charts = (run.cohorts ?? []).flatMap((cohort) => cohortCharts(run, cohort,
    members.get(cohort.name) ?? [], groupBy(findings, (finding) => finding.host)));
  return charts.length > 0 && [html('h2', {}, 'Figures'),
    html('p', { class: 'muted' }, 'Hosts are counted by their worst figure. A sign marks the one '
      + `that a finding quotes, and ${OUTLIER_SIGN} any other that is `
      + `${percentText(OUTLYING_SHARE)} or more from the median.`), ...charts];
}

/** @param {Run} run */
function acrossSection({ id, tests = [], cohorts = [] }) {
  const names = [...tests, ...cohorts.flatMap((cohort) => cohort.tests.map((test) => test.name))];
  if (!names.some((name) => name.startsWith('multinode_'))) return false;
  const section = html('div');
  loader(section, async () => {
    const { matrices } = await get(`${runPath(id)}/matrices`);
    return matrices.length > 0 && hostMatrices(matrices, (name) => hostPath(name, id));
  })();
  return section;
}

/** @type {import('./router.js').Page} */
export async function runPage(visit) {
  /** @type {Run} */
  const run = await get(runPath(visit.subject));
  if (!run.summary) return liveRun(run, runNotes(run), visit);
  if (run.hosts === 1) return oneHostRun(run, visit);
  const [{ hosts }, { findings }] = await Promise.all(
    ['hosts', 'findings'].map((key) => getAll(`${runPath(run.id)}/${key}`, key)));
  const board = hostBoard(visit, run.id);
  await board.show(hosts, findings);
  const figures = html('section', { id: 'figures' });
  loader(figures, () => distributions(run, findings))();
  return [
    pageHead(tallyText(run.summary),
      { verdict: overallVerdict(run.summary), notes: runNotes(run), actions: runActions(run) }),
    endingNotice(run), ...sourceNotices(hosts), board.element, acrossSection(run), figures,
  ];
}
