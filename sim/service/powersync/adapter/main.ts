// The adapter's process. It reads requests from stdin and writes replies to stdout. When stdin
// ends, it drops its two databases and exits, so that nothing is left behind even if bucketsim is
// killed.
import { createInterface } from 'node:readline';

import { loadCheckout } from './checkout.ts';
import { holdCleanupWrites } from './cleanup.ts';
import { failureOf } from './failures.ts';
import { Installation } from './installation.ts';
import { Knobs } from './knobs.ts';
import { Failure, lineOf, messageOf, type Reply, type Request } from './protocol.ts';
import { Session } from './session.ts';
import { holdSnapshotReads } from './snapshots.ts';

const DROP_PATIENCE_MS = 10_000;
const CLIENT_OPTIONS = {
    useBigInt64: true,
    socketTimeoutMS: 600_000,
    serverSelectionTimeoutMS: 5000,
    readPreference: 'primary',
};

let session: Session | undefined;
let keepsDatabases = false;
/** What went wrong in a request that has no reply. The next reply tells of it. */
let untold: Reply['failure'];

async function open(request: Extract<Request, { op: 'open' }>): Promise<Reply> {
    const knobs = new Knobs();
    const checkout = await loadCheckout(request.checkout, knobs);
    holdSnapshotReads(checkout);
    holdCleanupWrites(checkout);
    try {
        const client = new checkout.driver.MongoClient(request.uri, {
            ...CLIENT_OPTIONS,
            appName: request.storage,
        });
        await client.connect();
        await client.db('local').collection('oplog.rs').findOne({});
        session = new Session(new Installation(checkout, knobs, client, request));
    } catch (error) {
        throw new Failure(
            'environment',
            'server',
            `the adapter needs a MongoDB replica set whose oplog it may read: ${messageOf(error)}`,
        );
    }
    keepsDatabases = request.keep;
    return {
        capabilities: checkout.hasEventIds ? ['events'] : [],
        knobs: [...knobs.known],
        faults: checkout.hasLookupFence ? [] : ['lookup-fence-missing'],
    };
}

async function step(session: Session, id: number, timed: boolean): Promise<Reply> {
    const reply = await session
        .step(id, timed)
        .catch((error: unknown): Reply => ({ failure: failureOf(error) }));
    return { events: await session.installation.journal.take(), ...reply };
}

async function carryOut(request: Request): Promise<Reply | void> {
    if (request.op === 'open') return open(request);
    if (!session)
        throw new Failure('environment', 'protocol', `'${request.op}' came before 'open'`);
    switch (request.op) {
        case 'reset':
            untold = undefined;
            return session.reset();
        case 'step':
            return untold ? { failure: untold } : step(session, request.id, request.timed ?? false);
        case 'start':
            return session.start(request);
        case 'end':
            return session.end(request.id, request.killed);
        case 'set':
            return session.installation.knobs.set(request.knob, request.value);
        case 'append':
            return session.installation.source.append(request.entry);
    }
}

// Stdout is for replies alone, and a checkout that is being debugged may print.
const writeReply = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
process.stdout.on('error', () => undefined);

async function serve(line: string): Promise<void> {
    const request = JSON.parse(line) as Request;
    const reply =
        (await carryOut(request).catch((error: unknown) => ({ failure: failureOf(error) }))) ?? {};
    if (['open', 'reset', 'step'].includes(request.op)) writeReply(lineOf(reply));
    else untold ??= (reply as Reply).failure;
}

/** This does not wait for the request in hand, as the service may hang in it. */
async function leave(): Promise<never> {
    setTimeout(() => process.exit(1), DROP_PATIENCE_MS);
    if (!keepsDatabases) await session?.installation.dropDatabases();
    process.exit(0);
}

let served = Promise.resolve();
createInterface({ input: process.stdin })
    .on('line', (line) => void (served = served.then(() => serve(line))))
    .on('close', () => void leave());
