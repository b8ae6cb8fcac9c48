// `cleanup`: the search for stopped configs is one step, and each write another.
import { AsyncLocalStorage } from 'node:async_hooks';

import { inSteps, type Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import { CONNECTION_TAG } from './replication-job.ts';
import type { Checkout } from './upstream.ts';

/** What the service counts, in the order of the command's fields. */
const COUNTS = [
    'stoppedSyncConfigsRemoved',
    'bucketDataCollectionsDropped',
    'parameterIndexCollectionsDropped',
    'bucketStateDocumentsDeleted',
    'sourceRecordCollectionsDropped',
    'sourceTablesUpdated',
    'sourceTablesDeleted',
];

const beforeWrite = new AsyncLocalStorage<() => Promise<void>>();

/**
 * Makes the driver hold a cleanup before each write that is not part of a transaction. Call it
 * once.
 */
export function holdCleanupWrites({ driver }: Checkout): void {
    const methods = driver.Collection.prototype;
    for (const name of ['drop', 'deleteMany', 'updateOne', 'updateMany']) {
        const write = methods[name];
        methods[name] = async function (this: unknown, ...parameters) {
            const inTransaction = (parameters.at(-1) as { session?: unknown } | undefined)?.session;
            if (!inTransaction) await beforeWrite.getStore()?.();
            return write?.apply(this, parameters);
        };
    }
}

async function cleanAll(installation: Installation): Promise<void> {
    const { factory, journal, source } = installation;
    const options = { defaultSchema: source.db.databaseName, sourceConnectionTag: CONNECTION_TAG };
    const stopped = await factory.getStoppedReplicationStreams();
    let counts = COUNTS.map(() => 0);
    for (const stream of await installation.streams()) {
        const result = await factory.getInstance(stream).cleanupStoppedSyncConfigs(options);
        counts = COUNTS.map((name, i) => (counts[i] ?? 0) + (result[name] ?? 0));
    }
    for (const stream of stopped)
        await factory.getInstance(stream).terminate({ clearStorage: true });
    journal.row(...counts);
}

export function cleanup(installation: Installation): Steps {
    return inSteps(async (nextStep) => {
        await nextStep();
        await installation.stopReplication();
        await beforeWrite.run(nextStep, cleanAll, installation);
    });
}
