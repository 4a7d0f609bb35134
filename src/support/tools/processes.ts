/** Child processes that do not outlive this one. */
import fs from 'node:fs';
import { ifInterrupted } from './interruption.js';

/** Each process with its parent. Only Linux tells. */
function parentage(): [pid: number, parent: number][] {
  const names = fs.existsSync('/proc/self/stat') ? fs.readdirSync('/proc') : [];
  return names.filter(Number).flatMap((name): [number, number][] => {
    try {
      const stat = fs.readFileSync(`/proc/${name}/stat`, 'latin1');
      return [[Number(name), Number(stat.slice(stat.lastIndexOf(')')).split(' ')[2])]];
    } catch {
      return []; // It has just ended.
    }
  });
}

/** A terminal signals them all, but `kill` reaches only us, and make's compilers would go on. */
function endWithDescendants(root: number): void {
  const processes = parentage();
  const family = [root];
  for (const member of family) {
    for (const [pid, parent] of processes) if (parent === member) family.push(pid);
  }
  for (const pid of family) {
    try {
      process.kill(pid, 'SIGTERM');
    } catch {
      // It has just ended.
    }
  }
}

/** Runs `wait`. If we are interrupted meanwhile, the child ends, with all that it started. */
export const supervise = <T>({ pid }: { pid?: number }, wait: () => Promise<T>): Promise<T> =>
  ifInterrupted(() => pid && endWithDescendants(pid), wait);
