/** Tensor files of any format: read by what they hold, and written by what they are called. */
import { extname } from 'node:path';
import { InputError } from '../errors.js';
import { either } from '../wording.js';
import { type ByteSource, encodeNpy, NPY_MAGIC, openNpy } from './npy.js';
import { encodeNpz, openNpz } from './npz.js';
import { fileSize, readRange, refuseLfsPointer, refuseWebPage, startsWith } from './reading.js';
import { encodeSafetensors, LENGTH_BYTES, openSafetensors } from './safetensors.js';
import type { StoredTensors, Tensor } from './tensor.js';
import { writeAtomically } from './writing.js';
import { ZIP_MAGIC } from './zip.js';

const EXTENSIONS = ['.npz', '.safetensors', '.npy'];

/** The name of the array in a .npy file, which is also what `numpy.savez` calls a nameless one. */
export const NAMELESS = 'arr_0';

function fileSource(path: string): ByteSource {
  const size = fileSize(path);
  return {
    subject: path,
    size,
    start: (length) => readRange(path, 0, Math.min(length, size)),
    range: (start, end) => readRange(path, start, end - start),
  };
}

/** torch.save writes a zip whose first member is data.pkl; older versions, a bare pickle. */
const isPickle = (start: Buffer): boolean =>
  startsWith(start, ZIP_MAGIC) ? start.includes('/data.pkl') : start[0] === 0x80 && start[1] <= 5;

/** Reads no values until they are asked for, so a wrong shape is refused at no cost. */
export function openTensors(path: string): StoredTensors {
  const file = fileSource(path);
  const start = file.start(512);
  refuseLfsPointer(start, path);
  if (startsWith(start, NPY_MAGIC)) return new Map([[NAMELESS, openNpy(file)]]);
  // A header's length can start like any signature, but its upper half is always zero.
  if (startsWith(start.subarray(LENGTH_BYTES / 2), '\0\0\0\0{')) return openSafetensors(path);
  if (isPickle(start)) {
    throw new InputError(
      `${path} is a pickle, which can run code and is never read; ` +
        'save the tensors with safetensors.torch.save_file',
    );
  }
  if (startsWith(start, ZIP_MAGIC)) return openNpz(path);
  refuseWebPage(start.toString('latin1'), path);
  const found = start.length === 0 ? 'is empty' : 'is not a tensor file';
  throw new InputError(`${path} ${found}; use ${either(EXTENSIONS)}`);
}

/** Lets a command refuse an output path before it does the work. */
export function checkTensorPath(path: string, names: readonly string[]): void {
  const extension = extname(path).toLowerCase();
  if (!EXTENSIONS.includes(extension)) {
    throw new InputError(`${path} does not name a tensor format; end it in ${either(EXTENSIONS)}`);
  }
  if (extension === '.npy' && names.length !== 1) {
    throw new InputError(
      `${path} can hold one tensor, but there are ${names.length} (${names.join(', ')}); ` +
        'end it in .npz or .safetensors',
    );
  }
}

export function writeTensors(path: string, tensors: ReadonlyMap<string, Tensor>): void {
  checkTensorPath(path, [...tensors.keys()]);
  const extension = extname(path).toLowerCase();
  if (extension === '.npy') writeAtomically(path, encodeNpy([...tensors.values()][0]));
  else writeAtomically(path, (extension === '.npz' ? encodeNpz : encodeSafetensors)(tensors));
}
