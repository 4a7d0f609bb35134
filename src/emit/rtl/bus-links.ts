/** The registers that carry each AXI master's channels between its own die and the memory's. */
import { aligned } from '../../support/listing.js';
import type { Design } from '../../target/design/design.js';
import { latenciesOf } from '../../target/design/latencies.js';
import { type Bus, mastersOf, pinName, type Signal, wiredSignals } from './axi.js';
import { connections, logic } from './syntax.js';

const CHANNELS = ['ar', 'r', 'aw', 'w', 'b'];

/** The wires that a master drives: its pins, unless links lie between. */
export const behindLinks = (design: Design, bus: Bus): Bus =>
  latenciesOf(design).busStages > 0 ? { ...bus, prefix: bus.prefix.replace('m_axi_', '') } : bus;

function channelView(pins: Bus, inner: Bus, channel: string, stages: number): object[] {
  const signals = wiredSignals(pins).filter(({ name }) => name.startsWith(channel));
  if (signals.length === 0) return [];
  const [valid, ...others] = signals;
  const ready = others.find(({ direction }) => direction !== valid.direction);
  const payload = others.filter((signal) => signal !== ready);
  const joined = (bus: Bus, parts: readonly Signal[]): string =>
    `{${parts.map((signal) => pinName(bus, signal)).join(', ')}}`;
  const bits = payload.reduce((sum, signal) => sum + signal.bits, 0);
  const name = `${inner.prefix}_${channel}`;

  // Answers are always accepted, so they need only the registers.
  if (!ready) {
    const ports = connections([
      ['clk_i', 'ap_clk'],
      ['data_i', joined(pins, signals)],
      ['data_o', joined(inner, signals)],
    ]);
    const parameters = `.Width(${1 + bits}), .Depth(${stages})`;
    return [{ module: 'attnforge_kept_delay', name, parameters, connections: ports }];
  }
  const ports = connections([
    ['clk_i', 'ap_clk'],
    ['rst_i', 'rst_q'],
    ['valid_i', pinName(inner, valid)],
    ['ready_o', pinName(inner, ready)],
    ['data_i', joined(inner, payload)],
    ['valid_o', pinName(pins, valid)],
    ['ready_i', pinName(pins, ready)],
    ['data_o', joined(pins, payload)],
  ]);
  const parameters = `.Width(${bits}), .Stages(${stages})`;
  return [{ module: 'attnforge_stream_link', name, parameters, connections: ports }];
}

export function busLinksView(design: Design): object[] {
  const { busStages } = latenciesOf(design);
  return (busStages > 0 ? mastersOf(design) : []).map((pins) => {
    const inner = behindLinks(design, pins);
    return {
      prefix: pins.prefix,
      wires: aligned(
        wiredSignals(pins).map((signal) => [logic(signal.bits), `${pinName(inner, signal)};`]),
      ),
      channels: CHANNELS.flatMap((channel) => channelView(pins, inner, channel, busStages)),
    };
  });
}
