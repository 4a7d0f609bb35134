/** The process of `makeMovesUnstoppably`. A list that a kill cut off does not parse, so moves nothing. */
import { json } from 'node:stream/consumers';
import { type Moves, makeMoves } from './moves.js';

makeMoves((await json(process.stdin)) as Moves);
