// The page of one run: live while it goes, and then its result, at the same URL.
import { OUTLIER_SIGN, OUTLYING_SHARE, distribution } from '../lib/distribution.js';
import { figure, groupBy, html } from '../lib/dom.js';
import { hostMatrices } from '../lib/host_matrix.js';
import { countText, percentText, testTitle, unitText } from '../lib/words.js';
import { get, getAll } from './api.js';
import { getBlockingRuns, blockingRunNotice } from './blocking_runs.js';
import { checkButton, sameWork } from './checks.js';
import { copyLinkButton } from './controls.js';
import { downloadMenu } from './downloads.js';
import { hostOverview } from './host_overview.js';
import { figuresSection, hardwareSection, hostFindings, hostHeadline } from './host_result.js';
import { hostPath, runPath } from './links.js';
import { liveRun } from './live_run.js';
import { offerLink } from './offers.js';
import { worseSeverity } from './open_faults.js';
import {
  endingNotice, labelTags, overallVerdict, pageHead, sourceNotices, tallyText,
} from './page_head.js';
import { loader } from './placeholders.js';
import { durationText, since } from './time.js';
import { triageSection } from './triage.js';

/** @import { Cohort, Fault, Finding, Host, HostLine, Run, Tally, Verdict } from './api_types.js' */
/** @import { Visit } from './router.js' */

/** @param {Run} run */
function runNotes({ id, what, started, ended, started_by, labels = {} }) {
  return [`Run ${id}, ${what}`, ['Started ', since(started), started_by && ` by ${started_by}`],
    ended && `Took ${durationText((Date.parse(ended) - Date.parse(started)) / 1000)}`,
    Object.keys(labels).length > 0 && labelTags(labels)];
}

/** @param {Run} run */
function runActions({ id }) {
  return [copyLinkButton(), downloadMenu(`${runPath(id)}/report`)];
}

/** Returns the run's heading. It also counts hosts with open faults that the run did not see, as
 * when it lacked the test that failed before.
 * @param {Tally} tally @param {HostLine[]} hosts @returns {[string, Verdict]} */
function runHeadline(tally, hosts) {
  const verdict = overallVerdict(tally);
  const open = hosts.flatMap((host) => host.open ?? []);
  if (!open.length) return [tallyText(tally), verdict];
  const count = open.length.toLocaleString('en');
  const have = open.length > 1 ? 'have open faults' : 'has an open fault';
  const those = { fail: `and ${count} more`, unknown: `and ${count} of all` }[String(verdict)]
    ?? `but ${count}`;
  return [`${tallyText(tally)}, ${those} ${have}`,
    verdict === 'fail' || open.includes('fail') ? 'fail' : 'warn'];
}

/** @param {Run} run @param {Visit} visit */
async function oneHostRun(run, { session }) {
  const [{ name }] = (await get(`${runPath(run.id)}/hosts`)).hosts;
  /** @type {Host} */
  const host = await get(hostPath(name), { run: run.id });
  const operates = session.role === 'operate';
  const [blockers, work, triage] = await Promise.all([getBlockingRuns(run.id, [host]),
    operates && host.in_inventory && sameWork(run), triageSection(run)]);
  const [title, verdict] = hostHeadline(host, run.id);
  return [
    pageHead(title, { verdict,
      notes: [...runNotes(run), run.offer ? offerLink(run.offer)
        : html('a', { href: hostPath(name) }, 'Its page and history')],
      actions: [...runActions(run), work && checkButton('Check again', name, work)] }),
    endingNotice('run', run), ...hostFindings(host, run.id, operates, blockers), triage,
    figuresSection(host), hardwareSection(host),
  ];
}

/** @param {Run} run @param {Cohort} cohort @param {HostLine[]} hosts
 * @param {Map<string, Finding[]>} findings by host */
function cohortCharts({ id }, { name, tests }, hosts, findings) {
  const charts = tests.map((test) => {
    const title = testTitle(test);
    const points = hosts.flatMap((host) => {
      const value = host.tests?.find((one) => testTitle(one) === title)?.worst;
      const severity = findings.get(host.name)?.find((one) => one.test === test.name)?.severity;
      return value ? { name: host.name, href: hostPath(host.name, id), value, severity } : [];
    });
    return points.length > 1 && figure(title, unitText(test), distribution(test, points));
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
function multinodeSection({ id, tests = [], cohorts = [] }) {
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
  const [{ hosts }, { findings }, { faults }] = await Promise.all(
    ['hosts', 'findings', 'faults'].map((key) => getAll(`${runPath(run.id)}/${key}`, key)));
  const faultsOf = groupBy(/** @type {Fault[]} */ (faults), (fault) => fault.host);
  for (const host of hosts) host.open = worseSeverity(host.verdict, faultsOf.get(host.name) ?? []);
  const overview = hostOverview(visit, run);
  const [blockers, triage] = await Promise.all(
    [getBlockingRuns(run.id, hosts), triageSection(run), overview.show(hosts, findings, faults)]);
  const [title, verdict] = runHeadline(run.summary, hosts);
  const figures = html('section', { id: 'figures' });
  loader(figures, () => distributions(run, findings))();
  return [
    pageHead(title, { verdict, notes: [...runNotes(run), run.offer && offerLink(run.offer)],
      actions: runActions(run) }),
    endingNotice('run', run), ...sourceNotices(hosts), ...blockers.map(blockingRunNotice),
    triage, overview.element, multinodeSection(run), figures,
  ];
}
