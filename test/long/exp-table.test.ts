import { it } from 'vitest';
import { FRACTION_BITS } from '../../src/support/limits.js';
import { everyExpCode, expectUnitRight } from '../rtl/suite/units.js';

it('is right at every position of the exp table, which the most fraction bits reach', () =>
  expectUnitRight(everyExpCode(FRACTION_BITS.most)));
