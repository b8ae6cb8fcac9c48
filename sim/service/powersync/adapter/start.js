// What bucketsim runs. It is plain JavaScript, so that a Node too old for the rest can say so.
import { Worker } from 'node:worker_threads';

const OLDEST_NODE = 24;

// A service that spins never sees stdin end. If bucketsim is gone too, this thread ends the
// process.
const WATCHDOG = `
    const parent = process.ppid;
    const end = () => process.kill(process.pid, 'SIGKILL');
    setInterval(() => process.ppid !== parent && setTimeout(end, 10000), 1000);`;

if (parseInt(process.versions.node) < OLDEST_NODE) {
    const message =
        `the service needs Node ${OLDEST_NODE} or later, and ${process.execPath} is ` +
        `${process.version}. Put a newer one first on PATH, or name it in BUCKETSIM_NODE`;
    console.log(JSON.stringify({ failure: { kind: 'environment', code: 'node', message } }));
} else {
    new Worker(WATCHDOG, { eval: true }).unref();
    void import('./main.ts');
}
