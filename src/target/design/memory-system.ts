/** The memory that simulation and estimates assume. It is no part of the generated hardware. */
import { USUAL_DEVICE } from '../../frontend/spec/devices.js';
import type { Spec } from '../../frontend/spec/spec.js';

export interface MemorySystem {
  /** Cycles from a read's address to its first data, and from a write's last data to its answer. */
  readonly latency: number;
  /** Bytes a cycle for one engine's reads and writes together. */
  readonly portRate: number;
  /** The same for all the engines on one channel. Engine e is on channel e mod `channels`. */
  readonly channelRate: number;
  readonly channels: number;
}

const USUAL_LATENCY = 64;
const SUSTAINED_SHARE = 0.8;

export function memorySystem(
  { device, memory }: Spec['hardware'],
  engines: number,
  clockMHz: number,
  busBits: number,
): MemorySystem {
  const { channels, channelGBps } = device ?? USUAL_DEVICE;
  const channelPeak = (channelGBps * 1000) / clockMHz;
  const portRate = memory?.bytesPerCycle ?? SUSTAINED_SHARE * Math.min(channelPeak, busBits / 8);
  return {
    latency: memory?.latency ?? USUAL_LATENCY,
    portRate,
    channelRate: Math.max(portRate, SUSTAINED_SHARE * channelPeak),
    channels: Math.min(channels, engines),
  };
}

/** The bytes a cycle that the memory gives each engine, when all of them ask. */
export function sustainedRate({
  engines,
  memory,
}: {
  engines: number;
  memory: MemorySystem;
}): number {
  return Math.min(memory.portRate, memory.channelRate / Math.ceil(engines / memory.channels));
}
