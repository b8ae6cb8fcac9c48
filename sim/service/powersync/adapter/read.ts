// `read`, `read-call` and `checksum`: storage's raw answers, without the sync stream's care.
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import type { Bucket, BucketRead, JobArguments, ReadOp } from './protocol.ts';
import type { BucketRequest, Checkpoint, DataChunk, ReadItem, Storage } from './upstream.ts';
import { overlay } from './wrap.ts';

function opsOf({ chunkData }: DataChunk): ReadOp[] {
    return chunkData.data.map((op) => ({
        id: BigInt(op.op_id),
        kind: op.op,
        checksum: BigInt(op.checksum),
        table: op.object_type,
        row_id: op.object_id,
        subkey: op.subkey,
        data: op.data ?? undefined,
    }));
}

/** Makes one call of the read path to its end, and reports it to the checks. */
export async function callReadPath(
    { journal }: Installation,
    storage: Storage,
    ...call: Parameters<Storage['getBucketDataBatch']>
) {
    const [{ checkpoint: until }, asked] = call;
    const items: ReadItem[] = await Array.fromAsync(storage.getBucketDataBatch(...call));
    const chunks = items.filter((item) => 'chunkData' in item);
    const more =
        items.find((item) => 'hasMore' in item)?.hasMore ??
        chunks.some(({ chunkData }) => chunkData.has_more);

    const chunksByBucket = Map.groupBy(chunks, ({ chunkData }) => chunkData.bucket);
    const buckets = asked.map(({ bucket, start: after = 0n }): BucketRead => {
        const own = chunksByBucket.get(bucket) ?? [];
        return {
            bucket,
            after,
            next_after: BigInt(own.at(-1)?.chunkData.next_after ?? after),
            ops: own.flatMap(opsOf),
        };
    });
    journal.note({ event: 'read', stream: storage.replicationStreamId, until, buckets, more });
    return { items, chunks, buckets, more };
}

/**
 * The service reads only the buckets of the config that it serves, and a scenario may ask for any.
 * So for the length of one query, a bucket's source is simply its definition's id, and its stream
 * is as given.
 */
async function withAnyBucket(
    installation: Installation,
    stream: bigint,
    query: (storage: Storage) => Promise<void>,
): Promise<void> {
    const served = await installation.served();
    const replicationStreamId = Number(stream);
    let storage = served?.storage;
    if (storage?.replicationStreamId !== replicationStreamId) {
        const any = served?.replicationStream ?? (await installation.streams())[0];
        if (!any) return;
        storage = installation.factory.getInstance(overlay(any, { replicationStreamId }));
    }
    storage.singleSyncConfigMapping = () => ({ bucketSourceId: (definition) => definition });
    try {
        await query(storage);
    } finally {
        delete storage.singleSyncConfigMapping;
    }
}

function checkpointAt(checkpoint: bigint): Checkpoint {
    return { checkpoint, lsn: null };
}

function requestFor({ name, definition }: Bucket, start?: bigint): BucketRequest {
    return { bucket: name, source: definition.toString(16), start };
}

export async function* read(
    installation: Installation,
    { buckets, until }: JobArguments['read'],
): Steps {
    yield;
    let requests = buckets.map((bucket) => requestFor(bucket, bucket.after ?? 0n));
    await withAnyBucket(installation, buckets[0]?.stream ?? 0n, async (storage) => {
        for (let more = true; more;) {
            const result = await callReadPath(installation, storage, checkpointAt(until), requests);
            for (const chunk of result.chunks)
                for (const op of opsOf(chunk))
                    installation.journal.row(
                        chunk.chunkData.bucket,
                        op.id,
                        op.kind,
                        op.table,
                        op.row_id,
                        op.subkey,
                        op.checksum,
                        op.data,
                    );
            more = result.more;
            const unfinished = requests
                .map((request, i) => ({
                    ...request,
                    start: result.buckets[i]?.next_after ?? until,
                }))
                .filter(({ start }) => start < until);
            if (
                more &&
                unfinished.length === requests.length &&
                result.buckets.every(({ after, next_after }) => after === next_after)
            )
                throw new Error('a read call says that there is more, and moves no bucket on');
            requests = unfinished;
        }
    });
}

export async function* readCall(
    installation: Installation,
    { buckets, until }: JobArguments['read-call'],
): Steps {
    yield;
    const requests = buckets.map((bucket) => requestFor(bucket, bucket.after ?? 0n));
    await withAnyBucket(installation, buckets[0]?.stream ?? 0n, async (storage) => {
        for (const chunk of (
            await callReadPath(installation, storage, checkpointAt(until), requests)
        ).chunks) {
            const { bucket, after, next_after, has_more } = chunk.chunkData;
            const ids = opsOf(chunk).map(({ id }) => id);
            installation.journal.row(
                bucket,
                BigInt(after),
                ids,
                BigInt(next_after),
                has_more,
                chunk.targetOp,
            );
        }
    });
}

export async function* checksum(
    installation: Installation,
    { bucket, after, until, cached }: JobArguments['checksum'],
): Steps {
    yield;
    const { journal } = installation;
    await withAnyBucket(installation, bucket.stream, async (storage) => {
        const sums = await (cached
            ? storage.getChecksums(checkpointAt(until), [requestFor(bucket)])
            : storage.checksums.computePartialChecksums(
                  [{ ...requestFor(bucket, after), end: until }],
                  {},
              ));
        const sum = sums.get(bucket.name);
        if (!sum) throw new Error(`storage gave no checksum for ${bucket.name}`);
        const full = 'count' in sum;
        const [checksum, count] = full
            ? [sum.checksum, sum.count]
            : [sum.partialChecksum, sum.partialCount];
        journal.note({
            event: 'sum',
            stream: bucket.stream,
            bucket: bucket.name,
            after: after ?? 0n,
            until,
            checksum,
            full,
        });
        journal.row(checksum, count, full);
    });
}
