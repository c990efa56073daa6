/**
 * Runs `work` for one input at a time. Of the inputs that come meanwhile only the last is kept,
 * so a fast gesture never builds a queue. `work` deals with its own errors.
 */
export function latestOnly<T>(work: (input: T) => Promise<void>): (input: T) => void {
  let waiting: { input: T } | null = null;
  let isBusy = false;
  const drain = async () => {
    isBusy = true;
    while (waiting) {
      const { input } = waiting;
      waiting = null;
      await work(input);
    }
    isBusy = false;
  };
  return (input) => {
    waiting = { input };
    if (!isBusy) void drain();
  };
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
