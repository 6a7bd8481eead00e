// Lets a page draw and take input during long work.

const WORK_MILLISECONDS = 40;

let lastPause = performance.now();

export const isPauseDue = () => performance.now() - lastPause >= WORK_MILLISECONDS;

// Lets other tasks run. It waits for a message, because a browser slows the timers of a hidden tab to one a second.
export async function pause() {
  const { port1, port2 } = new MessageChannel();
  await new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  port1.close();
  lastPause = performance.now();
}
