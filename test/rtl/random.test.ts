import { expect, it, onTestFinished, vi } from 'vitest';
import { runCampaign } from '../support/campaign.js';

it('gives right hardware for a few random specs', () => runCampaign(2026, 3));

it('shrinks a failure to the least spec that has it', async () => {
  const told = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => told.mockRestore());
  const { message } = await runCampaign(1, 100, async ({ tokens, hardware }) => {
    if (tokens >= 7 && hardware.engines > 1) throw new Error('planted');
  }).catch((error) => error);
  expect(JSON.parse(message.split('Its spec: ')[1])).toMatchObject({
    model: { kind: 'attention', heads: 1, dim: 1, tokens: 7 },
    hardware: { engines: 2, rows: 4, cols: 4, pack: false },
  });
});
