/** The system's failures as messages that name the cause and a way out. */
import { InputError } from '../errors.js';

export const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file; check the path',
  EISDIR: 'it is a folder; name a file',
  ENOTDIR: 'part of the path is a file, not a folder; check the path',
  EEXIST: 'part of the path is a file, not a folder; check the path',
  EACCES: 'permission is denied; change it or use another place',
  EROFS: 'the file system is read-only; use another place',
  EPERM: 'permission is denied; change it or use another place',
  ENOSPC: 'the disk is full; free some space',
  EDQUOT: 'your disk quota is used up; free some space',
  EFBIG: 'the file is larger than the file system or ulimit allows; use another place',
  ELOOP: 'its symbolic links form a loop; mend them',
  ENAMETOOLONG: 'the name is too long; shorten it',
};

const isDiskError = (error: unknown): error is NodeJS.ErrnoException =>
  error instanceof Error && 'syscall' in error;

/** A system error as a message. Anything else is our own bug, and is returned as it is. */
export function explainDiskError(error: unknown, verb: 'read' | 'write', path: string): unknown {
  if (!isDiskError(error)) return error;
  return new InputError(`Cannot ${verb} ${path}: ${CAUSES[error.code ?? ''] ?? error.message}`);
}
