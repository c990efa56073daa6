// Writes small kernel traces in LTTng's format.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Thread {
  name: string;
  tid: number;
}

export const IDLE: Thread = { name: "swapper", tid: 0 };

const METADATA = `/* CTF 1.8 */
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 32; align = 8; signed = true; } := i32;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env {
  hostname = "<b>host</b>"; domain = "kernel"; sysname = "Linux"; kernel_release = "6.1.0";
  tracer_name = "lttng-modules"; tracer_major = 2; tracer_minor = 13; tracer_patchlevel = 9;
};
clock { name = monotonic; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := stamp;
stream {
  packet.context := struct {
    stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size; u64 events_discarded; u32 cpu_id;
  };
  event.header := struct { u32 id; stamp timestamp; };
};
event {
  name = "sched_switch"; id = 0;
  fields := struct { string prev_comm; i32 prev_tid; i32 prev_prio; i32 prev_state; string next_comm; i32 next_tid; i32 next_prio; };
};
event { name = "lttng_logger"; id = 1; fields := struct { string msg; }; };
`;

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

const u64 = (value: number) => Buffer.concat([u32(value % 2 ** 32), u32(Math.floor(value / 2 ** 32))]);
const text = (value: string) => Buffer.from(`${value}\0`);

/** `from` goes to sleep, unless it is the idle task. */
export function schedSwitch(time: number, from: Thread, to: Thread): Buffer {
  const state = from === IDLE ? 0 : 1;
  return Buffer.concat([
    u32(0),
    u64(time),
    text(from.name),
    u32(from.tid),
    u32(20),
    u32(state),
    text(to.name),
    u32(to.tid),
    u32(20),
  ]);
}

export function logLine(time: number, message: string): Buffer {
  return Buffer.concat([u32(1), u64(time), text(message)]);
}

export function run(thread: Thread, begin: number, end: number): Buffer[] {
  return [schedSwitch(begin, IDLE, thread), schedSwitch(end, thread, IDLE)];
}

export interface Packet {
  begin: number;
  end: number;
  events: Buffer[];
  /** Since the stream began. */
  discarded?: number;
}

/** `cpus` holds the packets of each CPU. */
export function writeTrace(folder: string, cpus: Packet[][]): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "metadata"), METADATA);
  cpus.forEach((packets, cpu) => {
    const bytes = packets.flatMap(({ begin, end, events, discarded = 0 }) => {
      const body = Buffer.concat(events);
      const bits = u64(8 * (48 + body.length));
      return [u32(0xc1fc1fc1), u64(begin), u64(end), bits, bits, u64(discarded), u32(cpu), body];
    });
    writeFileSync(join(folder, `channel0_${cpu}`), Buffer.concat(bytes));
  });
  return folder;
}
