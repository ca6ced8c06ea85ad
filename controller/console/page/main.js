// Signs in, and then shows the pages.
import { closeMenusOnLeaving } from './downloads.js';
import { fleetPage } from './fleet_page.js';
import { startRouter } from './router.js';
import { signIn } from './sign_in.js';
import { keepAgesCurrent } from './time.js';
import { topBar } from './top_bar.js';

/** The first page does not wait for the others' code. @type {import('./router.js').Route[]} */
const ROUTES = [
  [/^\/(?:fleet)?$/, fleetPage],
  [/^\/check$/, async (visit) => (await import('./check_page.js')).checkPage(visit)],
  [/^\/runs$/, async (visit) => (await import('./runs_page.js')).runsPage(visit)],
  [/^\/runs\/([^/]+)$/, async (visit) => (await import('./run_page.js')).runPage(visit)],
  [/^\/hosts\/(.+)$/, async (visit) => (await import('./host_page.js')).hostPage(visit)],
  [/^\/compare$/, async (visit) => (await import('./compare_page.js')).comparePage(visit)],
];

const main = /** @type {HTMLElement} */ (document.getElementById('main'));
const session = await signIn(main);
const moved = topBar(/** @type {HTMLElement} */ (document.getElementById('top')), session);
startRouter(main, ROUTES, session, moved);
keepAgesCurrent();
closeMenusOnLeaving();
