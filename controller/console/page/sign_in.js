// Getting a session: from the cookie, from a sign-in link, or from a token typed in.
import { html } from '../../report/html/dom.js';
import { SESSION_ENDED, get, post, remove } from './api.js';
import { field } from './controls.js';
import { remember, retitle } from './router.js';
import { actionForm, problem, replace } from './states.js';

/** @import { Session } from './api_types.js' */

/** The address's token, which is taken out so that it is never copied with a link. */
function takeToken() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) remember(location.pathname + location.search);
  return token && decodeURIComponent(token);
}

/** @param {HTMLElement} main @param {unknown} error @returns {Promise<Session>} */
function askForToken(main, error) {
  const input = html('input',
    { type: 'password', name: 'token', required: '', autocomplete: 'current-password' });
  return new Promise((signedIn) => {
    const form = actionForm({ class: 'sign-in card' },
      async () => signedIn(await post('/session', { token: input.value.trim() })),
      html('h1', {}, 'Sign in'),
      // What a password manager files the token under.
      html('input', { type: 'text', autocomplete: 'username', value: 'fleetbw', hidden: '' }),
      field('Token', input, 'Or open the link that the console printed when it started.'),
      html('button', { class: 'primary' }, 'Sign in'));
    if (error) form.lastElementChild?.append(problem(error));
    replace(main, form);
    retitle();
    input.focus();
  });
}

/** The address stays as it is, so that a link from a ticket still leads to its answer.
 * @param {HTMLElement} main @returns {Promise<Session>} */
export async function signIn(main) {
  const startAgain = () => location.reload();
  window.addEventListener(SESSION_ENDED, startAgain);
  window.addEventListener('hashchange', () => location.hash.startsWith('#token=') && startAgain());
  try {
    const token = takeToken();
    const session = await (token ? post('/session', { token }) : get('/session', { quiet: true }));
    return session ?? askForToken(main, undefined);
  } catch (error) {
    return askForToken(main, error);
  }
}

export async function signOut() {
  await remove('/session');
  location.assign('/');
}
