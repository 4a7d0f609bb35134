/** Runs before each test file. Other modules are loaded once, so their hooks would serve one file. */
import { afterAll, vi } from 'vitest';
import { removeLastingFolders } from './lasting-folders.js';

afterAll(() => {
  removeLastingFolders();
  vi.unstubAllEnvs();
});
