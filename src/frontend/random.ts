/** Seeded numbers from integer arithmetic alone, so that every machine draws the same ones. */

function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** Gives the number at any index of an endless sequence, uniform over 0 up to 1. */
export type RandomSequence = (index: number) => number;

/** Each name has a sequence of its own, so the order of drawing changes nothing. */
export function randomSequence(seed: number, name: string): RandomSequence {
  let key = scramble(seed);
  for (const character of name) key = scramble(key + character.charCodeAt(0));
  return (index) => scramble(scramble(index) + key) / 2 ** 32;
}
