// `chunk`: stores a hand-made document behind the writer's back, with the bookkeeping of a flush.
import type { Steps } from './gate.ts';
import { type Installation, tableId } from './installation.ts';
import type { Collection, Document, ObjectId } from './mongodb.ts';
import { type Bucket, Failure, type HandMadeOp, type JobArguments } from './protocol.ts';
import type { Chunk } from './upstream.ts';

const COMPACT_CHECK_DELAY_MS = 5 * 60 * 1000;
const DOCUMENT_MAX_BYTES = 16 << 20;
const DUPLICATE_KEY = 11000;

function badInput(message: string): Failure {
    return new Failure('input', 'chunk', message);
}

async function build(
    { checkout, db }: Installation,
    { bucket, target, ops }: JobArguments['chunk'],
): Promise<Chunk> {
    const { core, driver } = checkout;
    const feeding = { bucket_data_source_ids: bucket.definition.toString(16) };
    const tables = await db
        .collection(`source_table_${bucket.stream}`)
        .find<{ _id: ObjectId; table_name: string }>(feeding)
        .toArray();

    const stored = ({ op: o, kind, table, id, key, data, checksum }: HandMadeOp): Document => {
        if (table === undefined || id === undefined)
            return {
                o,
                op: kind,
                checksum: kind === 'CLEAR' ? BigInt.asIntN(32, checksum ?? 0n) : checksum,
                data: null,
            };
        // With the writer's own source table, a later `put` supersedes the op. If there is none
        // yet, the first to come.
        const source_table =
            tables.find(({ table_name }) => table_name === table)?._id ??
            new driver.ObjectId(tableId(1));
        const subkey = checkout.replicaIdToSubkey(source_table, key);
        checksum ??= BigInt(
            kind === 'PUT' ? core.hashData(table, id, data ?? null) : core.hashDelete(subkey),
        );
        return {
            o,
            op: kind,
            source_table,
            source_key: key,
            subkey,
            table,
            row_id: id,
            checksum,
            data: data ?? null,
        };
    };
    const chunk = checkout.serializeBucketData(bucket.name, ops.map(stored), { targetOp: target });
    if (chunk.size > DOCUMENT_MAX_BYTES - 1024)
        throw badInput("the document is larger than MongoDB's limit of 16 MiB");
    return chunk;
}

/** Refuses a document that would overlap another, or put an op ahead of a CLEAR. */
async function checkPlace(data: Collection, { name: b }: Bucket, chunk: Chunk): Promise<void> {
    const firstFrom = (o: bigint) =>
        data.findOne<Chunk>(
            { '_id': { $gte: { b, o } }, '_id.b': b },
            { sort: { _id: 1 }, projection: { ops: 0 } },
        );
    const next = await firstFrom(chunk.min_op);
    if (next && next.min_op <= chunk._id.o)
        throw badInput(
            `these ids overlap the document that runs from ${next.min_op} to ${next._id.o}`,
        );
    if (next?.has_clear_op) throw badInput(`nothing may precede the CLEAR at ${next.min_op}`);
    const oldest = chunk.has_clear_op ? await firstFrom(0n) : null;
    if (oldest && oldest.min_op < chunk.min_op)
        throw badInput(`nothing may precede a CLEAR, and op ${oldest.min_op} would`);
}

function stateAfter(chunk: Chunk): Document[] {
    const plus = (field: string, amount: number | bigint) => ({
        $sum: [`$bucket_stats.${field}`, amount],
    });
    // What compaction saved is no longer true of a past that has changed.
    const unlessPassed = (field: string) => ({
        $cond: [{ $lt: [`$${field}.op_id`, chunk.min_op] }, `$${field}`, '$$REMOVE'],
    });
    const state = {
        last_op: { $max: ['$last_op', chunk._id.o] },
        bucket_stats: {
            count: plus('count', chunk.count),
            bytes: plus('bytes', BigInt(chunk.size)),
            chunks: plus('chunks', 1),
        },
        first_uncompacted_write: { $min: ['$first_uncompacted_write', '$$NOW'] },
        next_compact_check: {
            $min: ['$next_compact_check', { $add: ['$$NOW', COMPACT_CHECK_DELAY_MS] }],
        },
        compacted_state: unlessPassed('compacted_state'),
        last_full_compact: unlessPassed('last_full_compact'),
    };
    return [{ $set: state }];
}

function store(
    { client, db }: Installation,
    data: Collection,
    bucket: Bucket,
    chunk: Chunk,
): Promise<void> {
    const highest =
        chunk.target_op && chunk.target_op > chunk._id.o ? chunk.target_op : chunk._id.o;
    const stateKey = { _id: { d: bucket.definition.toString(16), b: bucket.name } };
    const published = {
        'live.state': { $in: ['PROCESSING', 'ACTIVE', 'ERRORED'] },
        'live.last_checkpoint': { $ne: null },
    };
    const raised = {
        $max: { 'last_persisted_op': highest, 'sync_configs.$[live].last_checkpoint': highest },
    };
    return client.withSession((session) =>
        session.withTransaction(async () => {
            await data.insertOne({ ...chunk }, { session });
            await db
                .collection(`bucket_state_${bucket.stream}`)
                .updateOne(stateKey, stateAfter(chunk), { session, upsert: true });
            await db
                .collection('op_id_sequence')
                .updateOne(
                    { _id: 'main' },
                    { $max: { op_id: highest } },
                    { session, upsert: true },
                );
            await db
                .collection('sync_rules')
                .updateOne({ _id: bucket.stream }, raised, { session, arrayFilters: [published] });
        }),
    );
}

export async function* chunk(installation: Installation, request: JobArguments['chunk']): Steps {
    yield;
    const { db } = installation;
    const { bucket } = request;
    const data = db.collection(`bucket_data_${bucket.stream}_${bucket.definition.toString(16)}`);
    const made = await build(installation, request);
    await checkPlace(data, bucket, made);
    const counter = await db
        .collection('op_id_sequence')
        .findOne<{ op_id: bigint }>({ _id: 'main' });
    try {
        const folder = `${bucket.stream}/${bucket.definition.toString(16)}`;
        await store(installation, data, bucket, await installation.objects.place(made, folder));
    } catch (error) {
        if ((error as { code?: unknown }).code !== DUPLICATE_KEY) throw error;
        throw badInput(
            `another bucket already ends at op ${made._id.o}, and last_op must be unique`,
        );
    }
    if (counter && made.min_op <= counter.op_id)
        (await installation.served())?.storage.clearChecksumCache();
}
