import { messageOf } from "./client";

/**
 * Asks after a pause, so that a range that is still being dragged costs no request. Returns what
 * withdraws the question, as an effect's clean-up.
 */
export function askOnceSettled<T>(
  milliseconds: number,
  ask: (signal: AbortSignal) => Promise<T>,
  onAnswer: (answer: T) => void,
  onError: (message: string) => void,
): () => void {
  const request = new AbortController();
  const timer = setTimeout(() => {
    ask(request.signal).then(onAnswer, (error: unknown) => {
      if (!request.signal.aborted) onError(messageOf(error));
    });
  }, milliseconds);
  return () => {
    clearTimeout(timer);
    request.abort();
  };
}
