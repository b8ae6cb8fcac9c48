// Loads the user's built checkout of powersync-service. Only its libraries are imported: the parts
// that listen on a port or send telemetry are never started.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import type { Knobs } from './knobs.ts';
import { Failure, messageOf } from './protocol.ts';
import { editedSinceBuild } from './stale-build.ts';
import type { Checkout } from './upstream.ts';

const SOURCE = 'modules/module-mongodb/dist/replication';
const STORAGE = 'modules/module-mongodb-storage/dist/storage';
const V3 = `${STORAGE}/implementation/v3`;
const MEMORY_STORE = 'modules/module-mongodb-storage/test/src/helpers/MemoryObjectStorage.ts';

/** For each module, the exports that the adapter uses. A class is followed by the methods used. */
const NEEDED: Record<string, string[]> = {
    'libs/lib-services/dist/index.js': ['logger', 'container', 'ContainerImplementation'],
    'libs/lib-mongodb/dist/index.js': ['mongo'],
    'packages/service-core/dist/index.js': [
        'CHECKPOINT_INVALIDATE_ALL',
        'updateSyncRulesFromYaml',
        'SUPPORTED_STORAGE_VERSIONS',
        'hashData',
        'hashDelete',
        'JwtPayload',
        'SyncContext',
        'RequestTracker',
        'BucketChecksumState buildNextCheckpointLine',
        'streamResponse',
        'ndjson',
        'WriteCheckpointBatcher enqueue',
    ],
    [`${SOURCE}/ChangeStream.js`]: [
        'ChangeStream replicate streamChanges cleanupStoppedSyncConfigs rawChangeStreamBatches ' +
            'createBatchCheckpoint checkpointImplementation writeChange',
    ],
    [`${SOURCE}/MongoSnapshotter.js`]: [
        'MongoSnapshotter replicationLoop resolveQualifiedTableNames replicateTable snapshotTable markSnapshotDone',
    ],
    [`${SOURCE}/MongoSnapshotQuery.js`]: ['ChunkedSnapshotQuery nextChunk'],
    [`${SOURCE}/RawChangeStream.js`]: ['parseChangeDocument'],
    [`${SOURCE}/checkpoints/create-checkpoint-implementation.js`]: [
        'createCheckpointImplementation',
    ],
    [`${STORAGE}/MongoBucketStorage.js`]: [
        'MongoBucketStorage configureSyncRules updateSyncRules restartReplication getActiveSyncConfig ' +
            'getDeployingSyncConfig getReplicatingReplicationStreams getStoppedReplicationStreams getInstance',
    ],
    [`${STORAGE}/implementation/db.js`]: ['PowerSyncMongo'],
    [`${V3}/MongoSyncBucketStorageV3.js`]: [
        'MongoSyncBucketStorageV3 singleSyncConfigMapping createWriter getCheckpointInternal ' +
            'watchCheckpointChanges getChecksums getBucketDataBatch compact compactInitialReplication ' +
            'createMongoCompactor createMongoParameterCompactor cleanupStoppedSyncConfigs terminate',
    ],
    [`${V3}/MongoBucketBatchV3.js`]: [
        'MongoBucketBatchV3 save truncate flush commit resolveTables withReplicationTransaction',
    ],
    [`${V3}/MongoChecksumsV3.js`]: ['MongoChecksumsV3 computePartialChecksums'],
    [`${V3}/MongoCompactorV3.js`]: [
        'MongoCompactorV3 findScheduledBucketBatch claimBucket rescheduleUnclaimedBuckets ' +
            'flushCompactionGroup clearLeadingFullDocuments clearBoundaryDocument ' +
            'finalizeCompactedBucket',
    ],
    [`${V3}/bucket-format.js`]: ['serializeBucketData'],
    [`${STORAGE}/../utils/util.js`]: ['replicaIdToSubkey'],
    [`${V3}/CompactionLease.js`]: ['CompactionLease startRenewal throwIfLost'],
};

interface Framework {
    logger: { silent: boolean };
    container: { register(name: string, implementation: object): void };
    ContainerImplementation: { REPORTER: string; PROBES: string };
}

function unfit(message: string): Failure {
    return new Failure('environment', 'checkout', message);
}

export function mismatch(cause: string): Failure {
    return unfit(
        `${cause}. Check out a commit near 332d64955 and build it again, or bring the adapter up to date`,
    );
}

export function moved(what: string): Failure {
    return mismatch(
        `this version of powersync-service has no ${what}, on which bucketsim's adapter relies`,
    );
}

function makeSureItIsBuilt(root: string): void {
    if (!existsSync(join(root, 'packages/service-core/package.json')))
        throw unfit(
            `${root} is not a checkout of powersync-service: it has no packages/service-core`,
        );
    for (const built of [
        'packages/service-core/node_modules',
        'packages/service-core/dist',
        SOURCE,
        STORAGE,
    ])
        if (!existsSync(join(root, built)))
            throw unfit(
                `${root} is not built: it has no ${built}. Install and build it as its own README says`,
            );
    const edited = editedSinceBuild(root);
    if (edited) throw unfit(`${edited} has changed since it was built. Build the checkout again`);
}

async function importChecked(root: string, file: string, needed: string[]): Promise<object> {
    if (!existsSync(join(root, file))) throw moved(file);
    let exports: Record<string, { prototype?: object } | undefined>;
    try {
        exports = (await import(pathToFileURL(join(root, file)).href)) as typeof exports;
    } catch (error) {
        throw unfit(
            `cannot load ${join(root, file)}: ${messageOf(error)}. Install and build the checkout again`,
        );
    }
    const taken: Record<string, unknown> = {};
    for (const [name = '', ...methods] of needed.map((words) => words.split(' '))) {
        const found = exports[name];
        if (found === undefined) throw moved(`${name} in ${file}`);
        const lost = methods.find((method) => !(method in (found.prototype ?? {})));
        if (lost) throw moved(`${name}.${lost}`);
        taken[name] = found;
    }
    return taken;
}

/** The service would log to stdout, and its usual health probe would write files. */
function quieten({ logger, container, ContainerImplementation }: Framework): void {
    const nothing = () => Promise.resolve();
    logger.silent = true;
    container.register(ContainerImplementation.REPORTER, {
        captureException: nothing,
        captureMessage: nothing,
    });
    container.register(ContainerImplementation.PROBES, { touch: nothing });
}

export async function loadCheckout(folder: string, knobs: Knobs): Promise<Checkout> {
    makeSureItIsBuilt(folder);
    const root = realpathSync(folder);
    knobs.hookInto(pathToFileURL(root).href);

    const all = {};
    for (const [file, needed] of Object.entries(NEEDED))
        Object.assign(all, await importChecked(root, file, needed));
    quieten(all as Framework);
    if (existsSync(join(root, MEMORY_STORE))) {
        Object.assign(
            all,
            await importChecked(root, MEMORY_STORE, ['MemoryObjectStorage put get delete']),
        );
        knobs.known.add('object_storage').add('inline_threshold_bytes');
    }

    const { mongo, MongoBucketBatchV3 } = all as {
        mongo: unknown;
        MongoBucketBatchV3: { prototype: object };
    };
    const hasEventIds = 'validateCustomCheckpointEventId' in MongoBucketBatchV3.prototype;
    // The name of a stored field outlasts those of methods. It is looked for where it is read, so
    // that a compactor which stops raising the fence is a new failure.
    const hasLookupFence = readFileSync(join(root, V3, 'MongoSyncBucketStorageV3.js')).includes(
        'parameter_compaction',
    );
    return { ...all, core: all, driver: mongo, hasEventIds, hasLookupFence } as Checkout;
}
