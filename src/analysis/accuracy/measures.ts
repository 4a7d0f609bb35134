/** Running totals of how far some results are from others. */

import { keptPositions } from '../../ir/sequence.js';
import type { Tokens } from '../../runtime/processing/embed.js';
import { largestAt } from '../../support/files/tensor.js';

export interface Distance {
  /** The RMS of the difference, as a share of the RMS of what was wanted. */
  readonly error: number;
  /** The mean and the least, over the rows where more than zeros were wanted. */
  readonly cosine: number;
  readonly worstCosine: number;
}

export class DistanceTally {
  private rows = 0;
  private differenceSquares = 0;
  private wantedSquares = 0;
  private cosines = 0;
  private worstCosine = 1;

  /** Both are rows of `width` values. */
  add(got: Float32Array, wanted: Float32Array, width = wanted.length): void {
    for (let start = 0; start < wanted.length; start += width) {
      let [product, gotSquares, wantedSquares] = [0, 0, 0];
      for (let at = start; at < start + width; at++) {
        product += got[at] * wanted[at];
        gotSquares += got[at] ** 2;
        wantedSquares += wanted[at] ** 2;
        this.differenceSquares += (got[at] - wanted[at]) ** 2;
      }
      // A row of zeros has no direction. The gradient of a query that sees one key is such a row.
      if (wantedSquares === 0) continue;
      const cosine = gotSquares && product / Math.sqrt(gotSquares * wantedSquares);
      this.rows++;
      this.wantedSquares += wantedSquares;
      this.cosines += cosine;
      this.worstCosine = Math.min(this.worstCosine, cosine);
    }
  }

  /** Where only zeros were wanted, any difference is an error of 1. */
  get distance(): Distance {
    const { rows, differenceSquares, wantedSquares, worstCosine } = this;
    return {
      error:
        differenceSquares && Math.sqrt(differenceSquares / (wantedSquares || differenceSquares)),
      cosine: rows > 0 ? this.cosines / rows : 1,
      worstCosine,
    };
  }
}

export class PerplexityTally {
  private predictions = 0;
  private surprise = 0;

  /** `logits` has a row for each position. Each unmasked token predicts the next such one. */
  add(logits: Float32Array, { ids, keep }: Tokens): void {
    const vocabulary = logits.length / keep.length;
    const positions = keptPositions(keep);
    for (const [index, next] of positions.subarray(1).entries()) {
      const row = logits.subarray(positions[index] * vocabulary).subarray(0, vocabulary);
      const top = row[largestAt(row)];
      let sum = 0;
      for (let token = 0; token < vocabulary; token++) sum += Math.exp(row[token] - top);
      this.surprise += Math.log(sum) + top - row[ids[next]];
      this.predictions++;
    }
  }

  /** Undefined if no text had a second token. */
  get perplexity(): number | undefined {
    return this.predictions > 0 ? Math.exp(this.surprise / this.predictions) : undefined;
  }
}
