/** Loaded at first use, since most commands touch no archive. Tensors are read synchronously. */
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

export const fflate = (): typeof import('fflate') => require('fflate');

/** Its version is pinned: zip.ts relies on its calling back at once when its reader does. */
export const yauzl = (): typeof import('yauzl') => require('yauzl');
