import { type Files, readAsset } from '../../src/support/templates.js';

const MODEL = 'rtl/DSP48E2.sv';

/** Makes `rtl/files.f` list the form with DSP48E2 instances, and a model of that primitive. */
export const inPrimitiveForm = (rtl: Files): Files =>
  new Map(rtl)
    .set(MODEL, readAsset('testbench/rtl/models/DSP48E2.sv'))
    .set('rtl/files.f', `${rtl.get('rtl/dsp48e2/files.f')}${MODEL}\n`);
