// Formats figures, GPU names and verdicts as text.
import { html } from './dom.js';

/** @import { Cell, PcieLink, TestKind, Verdict } from './types.js' */

export const VERDICT_WORDS = { fail: 'Fail', warn: 'Warning', pass: 'Pass', unknown: 'Unknown' };
/** The same signs as --sign in style.css. */
export const VERDICT_SIGNS = { fail: '✕', warn: '▲', pass: '✓', unknown: '?' };

/** @param {Verdict} verdict */
export function badge(verdict) {
  return html('span', { class: `badge ${verdict}` }, VERDICT_WORDS[verdict]);
}

/** Formats a figure to four digits, or a count of SMs as a whole number.
 * @param {number} value @param {string} [unit] */
export function figureText(value, unit) {
  if (unit === 'SMs') return value.toFixed(0);
  return value.toFixed(value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : 3);
}

/** @param {number} share */
export function percentText(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} count @param {string} noun */
export function countText(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
export function sizeText(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${units[unit]}`;
}

/** @param {PcieLink | undefined} link */
export function linkText(link) {
  return link?.generation || link?.width
    ? `Gen${link.generation ?? '?'} x${link.width ?? '?'}` : undefined;
}

/** @param {TestKind} test */
export function unitText(test) {
  return test.better === 'lower' ? `${test.unit}, lower is better` : test.unit;
}

/** Returns the test's name with its variant. Only figures with the same title can be compared.
 * @param {{name: string, variant?: string}} test */
export function testTitle({ name, variant }) {
  return variant ? `${name} (${variant})` : name;
}

/** @param {TestKind} test */
export function summaryText(test) {
  return test.summary ? `${test.summary} (${unitText(test)})` : unitText(test);
}

/** @param {Cell} cell */
export function paramsText({ params }) {
  if (params?.size_bytes !== undefined) return sizeText(params.size_bytes);
  if (params?.numa_node !== undefined) return `node ${params.numa_node}`;
  if (params?.streams !== undefined) return countText(params.streams, 'stream');
  return params?.level ?? params?.nic ?? '';
}

/** @param {Cell} cell */
export function pathText({ src, dst }) {
  return src === dst ? src : `${src} → ${dst}`;
}

/** Returns 3 for "gpu3", and -1 for anything else, such as "host". @param {string} place */
export function gpuIndex(place) {
  return /^gpu\d+$/.test(place) ? Number(place.slice(3)) : -1;
}

/** @param {string} name */
export function hostLink(name) {
  return `#${new URLSearchParams({ host: name })}`;
}
