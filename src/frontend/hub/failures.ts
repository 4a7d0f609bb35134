/** The hub gave no usable answer, which says nothing of whether a file exists. */
export class NoAnswer extends Error {}

/** No network, or a hub that is down or busy: another try may do better. */
export class Transient extends NoAnswer {
  constructor(
    message: string,
    /** How long the hub asked us to wait. */
    readonly seconds = 0,
  ) {
    super(message);
  }
}
