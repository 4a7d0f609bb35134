/** The model's hot loop, in WebAssembly SIMD. This side only lays out memory and copies. */
import { render } from '../../support/templates.js';
import { hasRoomForWebAssembly } from '../../support/webassembly.js';
import { GUARD_BITS, TERM_BITS, WIDE_BITS } from '../numerics/formats.js';
import { type Multiply, multiplyPlain } from './gemm-plain.js';

export type { BlockMatrix, Multiply } from './gemm-plain.js';

const SOURCE = 'templates/model/gemm.wat.hbs';
const PAGE_BYTES = 65536;
const VECTOR_BYTES = 16;
/** The kernel takes this many tokens at once, so it may run past the last one. */
const TOKEN_GROUP = 4;

/** The kernel's buffers, each with a global that holds its address. */
type Region = 'mantissas' | 'exponents' | 'squares' | 'panel' | 'dots' | 'sums' | 'wide';

interface Kernel extends Record<Region, WebAssembly.Global> {
  readonly memory: WebAssembly.Memory;
  /** Multiplies by one column of squares, and returns 1 if anything saturated. */
  multiply(rows: number, depth: number, tokens: number, fractionBits: number): number;
}

async function assemble(): Promise<Kernel> {
  const text = render(SOURCE, {
    guardBits: GUARD_BITS,
    termLimit: 2 ** (TERM_BITS - 1),
    wideLimit: 2 ** (WIDE_BITS - 1),
  });
  const { default: loadWabt } = await import('wabt');
  const { buffer } = (await loadWabt()).parseWat(SOURCE, text).toBinary({});
  const { instance } = await WebAssembly.instantiate(Uint8Array.from(buffer));
  return instance.exports as unknown as Kernel;
}

function allocate(kernel: Kernel, sizes: Record<Region, number>): ArrayBuffer {
  let end = 0;
  for (const region of Object.keys(sizes) as Region[]) {
    kernel[region].value = end;
    end += Math.ceil(sizes[region] / VECTOR_BYTES) * VECTOR_BYTES;
  }
  const missing = end - kernel.memory.buffer.byteLength;
  if (missing > 0) kernel.memory.grow(Math.ceil(missing / PAGE_BYTES));
  return kernel.memory.buffer;
}

/** `rows` is a multiple of 4, up to 128. */
const multiplyOn =
  (kernel: Kernel): Multiply =>
  (source, squares, columns, rows, fractionBits, overflow) => {
    const { depth, tokens } = source;
    const blocks = depth * tokens;
    const columnBytes = depth * (rows + 1) * rows;
    const memory = allocate(kernel, {
      mantissas: (blocks + TOKEN_GROUP) * rows * Int16Array.BYTES_PER_ELEMENT,
      exponents: blocks,
      squares: columnBytes,
      panel: (rows / 2) * VECTOR_BYTES,
      dots: (tokens + TOKEN_GROUP) * VECTOR_BYTES,
      sums: tokens * 2 * VECTOR_BYTES,
      wide: tokens * rows * Int32Array.BYTES_PER_ELEMENT,
    });
    new Int16Array(memory, kernel.mantissas.value).set(source.mantissas.subarray(0, blocks * rows));
    new Int8Array(memory, kernel.exponents.value).set(source.exponents.subarray(0, blocks));
    const columnIn = new Int8Array(memory, kernel.squares.value, columnBytes);
    const columnOut = new Int32Array(memory, kernel.wide.value, tokens * rows);

    const wide = new Int32Array(columns * columnOut.length);
    for (let column = 0; column < columns; column++) {
      columnIn.set(squares.subarray(column * columnBytes, (column + 1) * columnBytes));
      if (kernel.multiply(rows, depth, tokens, fractionBits)) overflow.saturated = true;
      wide.set(columnOut, column * columnOut.length);
    }
    return wide;
  };

/** The assembler needs a memory, and so does the kernel. The plain loops give the same bits, slowly. */
export const multiply: Multiply = hasRoomForWebAssembly(2)
  ? multiplyOn(await assemble())
  : multiplyPlain;
