/**
 * A checksum of everything that one command writes. The RTL bench forms the same one, so that a
 * wrong output can be traced to the first command that went wrong.
 */
export class Digest {
  private sum = 0;

  /** `offset` is added to every lane: 256 times a block's exponent, or 0 for wide values. */
  add(engine: number, token: number, lanes: Int8Array | Int32Array, offset: number): void {
    let row = 0;
    for (let lane = 0; lane < lanes.length; lane++) {
      row = (row + Math.imul(2 * lane + 1, lanes[lane] + offset)) | 0;
    }
    this.sum = (this.sum + Math.imul((2 * engine + 1) * (2 * token + 1), row)) | 0;
  }

  /** The checksum since the last call. */
  take(): number {
    const value = this.sum >>> 0;
    this.sum = 0;
    return value;
  }
}
