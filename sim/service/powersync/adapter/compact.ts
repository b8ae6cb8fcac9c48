// `compact`: the service's compactor, held between the steps that bucketsim's manual lists.
import { inSteps, type Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import type { Document } from './mongodb.ts';
import type { JobArguments } from './protocol.ts';
import { SCENARIO_NOW_MS } from './translate.ts';
import type { BucketState, Compactor, Storage } from './upstream.ts';
import { wrap } from './wrap.ts';

type Work = 'read' | 'write' | 'clear' | 'save' | 'lookups';

const DEFAULT_RETENTION_MS = 60 * 60 * 1000;
const END_OF_TIME = new Date('9999-01-01');

/** A step is begun only after one that did some work, so a bucket that needs nothing takes none. */
class Stepper {
    last: Work | undefined;
    readonly #nextStep: () => Promise<void>;

    constructor(nextStep: () => Promise<void>) {
        this.#nextStep = nextStep;
    }

    async begin(work?: Work): Promise<void> {
        if (this.last) await this.#nextStep();
        this.last = work;
    }
}

function holdBetweenSteps(compactor: Compactor, stepper: Stepper): void {
    wrap(compactor, 'claimBucket', (real) => async (...request) => {
        await stepper.begin();
        const lease = await real(...request);
        if (!lease) return null;
        // A paused or killed job does not renew its lease.
        wrap(lease, 'startRenewal', () => () => undefined);
        // The compactor looks at its lease before it reads each batch.
        wrap(lease, 'throwIfLost', (look) => async () => {
            if (stepper.last !== 'save') await stepper.begin('read');
            return look();
        });
        return lease;
    });
    wrap(compactor, 'flushCompactionGroup', (real) => async (bucket, group, ...rest) => {
        if ((group.changed || group.inputs.length > 1) && stepper.last !== 'write')
            await stepper.begin('write');
        return real(bucket, group, ...rest);
    });
    wrap(compactor, 'clearLeadingFullDocuments', (real) => async (...range) => {
        await stepper.begin();
        const result = await real(...range);
        if (!result.done) stepper.last = 'clear';
        return result;
    });
    wrap(compactor, 'clearBoundaryDocument', (real) => async (...range) => {
        await stepper.begin('clear');
        return real(...range);
    });
    wrap(compactor, 'finalizeCompactedBucket', (real) => async (result) => {
        await stepper.begin('save');
        return real(result);
    });
}

/**
 * The service merges chunks only by its schedule, which follows MongoDB's clock. This takes the
 * wanted buckets once, in key order, whether or not they are due, and postpones none.
 */
function mergeOnly({ knobs }: Installation, compactor: Compactor, buckets: string[]): void {
    const ranks = new Map(buckets.map((name, rank) => [name, rank]));
    const rankOf = (state: BucketState) => ranks.get(state._id.b) ?? -1;
    let listed = false;
    wrap(compactor, 'findScheduledBucketBatch', (real) => async () => {
        if (listed) return [];
        listed = true;
        knobs.set('scheduled_buckets', 2 ** 31 - 1);
        const due = await real(END_OF_TIME).finally(() => knobs.unset('scheduled_buckets'));
        return due.filter((state) => rankOf(state) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
    });
    wrap(compactor, 'claimBucket', (real) => (filter) => real({ _id: filter._id }));
    wrap(compactor, 'rescheduleUnclaimedBuckets', () => () => Promise.resolve());
}

async function bucketsOf(
    { db }: Installation,
    stream: number,
    { bucket }: JobArguments['compact'],
): Promise<string[]> {
    if (bucket?.name) return Number(bucket.stream) === stream ? [bucket.name] : [];
    const states = db
        .collection(`bucket_state_${stream}`)
        .find<BucketState>({}, { sort: { _id: 1 }, projection: { _id: 1 } });
    return (await states.toArray()).map(({ _id }) => _id.b);
}

async function optionsFor(
    { knobs, translator }: Installation,
    storage: Storage,
    { max_op: limit }: JobArguments['compact'],
): Promise<Document> {
    const memoryBytes = knobs.get('compact_memory_bytes');
    const batchBytes = knobs.get('compact_batch_bytes');
    // The service's own command never compacts past the checkpoint, so `max_op` can only lower
    // that.
    const checkpoint =
        limit === undefined ? undefined : (await storage.getCheckpointInternal())?.checkpoint;
    return {
        maxOpId:
            limit !== undefined && checkpoint !== undefined && checkpoint < limit
                ? checkpoint
                : limit,
        memoryLimitMB: memoryBytes === undefined ? undefined : memoryBytes / 2 ** 20,
        moveBatchQueryLimit: knobs.get('compact_batch_docs'),
        moveBatchByteLimit: batchBytes === 0 ? undefined : batchBytes,
        clearBatchLimit: knobs.get('clear_batch_docs'),
        compactParameterData: true,
        deleteCheckpointRequestsBefore: translator.realTime(
            SCENARIO_NOW_MS - (knobs.get('retention') ?? DEFAULT_RETENTION_MS),
        ),
    };
}

async function compactStream(
    installation: Installation,
    storage: Storage,
    request: JobArguments['compact'],
    stepper: Stepper,
): Promise<void> {
    const buckets = await bucketsOf(installation, storage.replicationStreamId, request);
    wrap(storage, 'createMongoCompactor', (real) => (options) => {
        const compactor = real(options);
        holdBetweenSteps(compactor, stepper);
        if (request.mode === 'chunks') mergeOnly(installation, compactor, buckets);
        return compactor;
    });
    wrap(storage, 'createMongoParameterCompactor', (real) => (...options) => ({
        async compact() {
            if (storage.storageIds.parameterIndexIds.length > 0) await stepper.begin('lookups');
            return real(...options).compact();
        },
    }));
    const choice =
        request.mode === 'chunks' ? { compactChunksOnly: true } : { compactBuckets: buckets };
    try {
        await storage.compact({ ...(await optionsFor(installation, storage, request)), ...choice });
    } catch (error) {
        // A job that finds another at work on its bucket gives up, as it should.
        if (!(
            error instanceof Error &&
            /^(ConcurrentCompaction|CompactionLeaseLost)Error$/.test(error.name)
        ))
            throw error;
    }
}

export function compact(installation: Installation, request: JobArguments['compact']): Steps {
    return inSteps(async (nextStep) => {
        await nextStep();
        const stepper = new Stepper(nextStep);
        for (const stream of await installation.streams()) {
            await compactStream(
                installation,
                installation.factory.getInstance(stream),
                request,
                stepper,
            );
            await stepper.begin(); // The manual gives each stream a last step, for retention.
        }
    });
}
