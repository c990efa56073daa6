// Writes ftrace's text, as a running system would.
import type { Writable } from "node:stream";

export interface Thread {
  name: string;
  tid: number;
}

const IDLE: Thread = { name: "swapper", tid: 0 };

function line({ name, tid }: Thread, cpu: number, time: number, text: string): string {
  return `${(tid ? name : "<idle>").padStart(16)}-${tid} [00${cpu}] d..2. ${time.toFixed(6)}: ${text}\n`;
}

export class Feed {
  /** In seconds. */
  time = 100;

  constructor(private readonly output: Writable) {
    output.write("# tracer: nop\n#\n");
  }

  /** The thread is woken, runs for half of `seconds`, and sleeps or ends. The other CPU ticks, so that nothing waits for it. */
  run(thread: Thread, seconds: number, leavesAs = "S"): void {
    const at = (share: number) => this.time + share * seconds;
    const change = (from: Thread, state: string, to: Thread) =>
      `sched_switch: prev_comm=${from.name} prev_pid=${from.tid} prev_prio=120 prev_state=${state} ==> next_comm=${to.name} next_pid=${to.tid} next_prio=120`;
    const tick = "hrtimer_expire_exit: hrtimer=0000000000000001";
    this.output.write(
      line(IDLE, 1, at(0), `sched_wakeup: comm=${thread.name} pid=${thread.tid} prio=120 target_cpu=000`) +
        line(IDLE, 0, at(0.1), change(IDLE, "R", thread)) +
        line(thread, 0, at(0.6), change(thread, leavesAs, IDLE)) +
        line(IDLE, 1, at(0.9), tick) +
        line(IDLE, 0, at(0.9), tick),
    );
    this.time += seconds;
  }

  interrupt(): void {
    for (const text of ["irq_handler_entry: irq=9 name=acpi", "irq_handler_exit: irq=9 ret=handled"]) {
      this.output.write(line(IDLE, 0, this.time, text));
      this.time += 0.00001;
    }
  }

  lose(events: number): void {
    this.output.write(`CPU:1 [LOST ${events} EVENTS]\n`);
  }
}
