// One run of the service's replication loop, for one replication stream. The loop has two parts
// that would run side by side, the change stream and the snapshotter. Each is held at a gate of its
// own.
import { ChangeFeed } from './change-feed.ts';
import { moved } from './checkout.ts';
import { Gate } from './gate.ts';
import type { Installation } from './installation.ts';
import { type Document, fromHex } from './mongodb.ts';
import { Snapshots } from './snapshots.ts';
import {
    type ChangeBatch,
    type ChangeEvent,
    type ChangeStream,
    NO_METRICS,
    type ReplicationStream,
    type RowChange,
    type RowConverter,
    type SourceTable,
    type Storage,
    type Writer,
} from './upstream.ts';
import { wrap } from './wrap.ts';

export const CONNECTION_TAG = 'default';

export class ReplicationJob {
    readonly stream: number;
    readonly id: string;
    readonly storage: Storage;
    /** The change stream's: it waits for a batch, or is about to write. */
    readonly gate = new Gate<'idle' | 'step'>();
    readonly snapshots: Snapshots;
    /**
     * The snapshot of a deploy waits for `snapshot`. That of a new collection is part of the next
     * commit.
     */
    holdsSnapshots: boolean;
    stopped = false;
    /** The writer of the change stream. */
    writer: Writer | undefined;

    readonly #installation: Installation;
    readonly #loop: ChangeStream;
    readonly #abort = new AbortController();
    readonly #writers: Writer[] = [];
    #feed: ChangeFeed | undefined;
    #nextBatch = { until: 0, commits: false, snapshotsEnded: 0 };
    #streaming = 0;
    #saved = 0;
    #isServed: boolean;

    constructor(installation: Installation, stream: ReplicationStream) {
        const { checkout, client, source } = installation;
        this.#installation = installation;
        this.stream = stream.replicationStreamId;
        this.id = stream.replicationJobId;
        this.holdsSnapshots = stream.syncConfigContent.some(
            (config) => config.syncConfigState === 'PROCESSING',
        );
        this.#isServed = stream.state === 'ACTIVE';
        this.storage = installation.factory.getInstance(stream);
        this.#loop = new checkout.ChangeStream({
            storage: this.storage,
            connections: {
                client,
                db: source.db,
                connectionTag: CONNECTION_TAG,
                options: { postImages: 'off' },
            },
            metrics: NO_METRICS,
            abort_signal: this.#abort.signal,
        });
        for (const [name, owner] of [
            ['snapshotter', this.#loop],
            ['queue', this.#loop.snapshotter],
        ] as const)
            if (!(name in owner)) throw moved(`${owner.constructor.name}.${name}`);
        this.snapshots = new Snapshots(installation, this.#loop.snapshotter, this.#loop.sync_rules);
        this.#wrapLoop();
        this.#wrapStorage();
    }

    async start(): Promise<void> {
        const run = this.#loop.replicate();
        this.gate.follow(run);
        await this.gate.arrived();
        await this.snapshots.gate.arrived();
        this.#saved = this.cursor;
        this.#installation.journal.note({
            event: 'job-started',
            stream: this.stream,
            position: this.cursor,
        });
    }

    async stop(): Promise<void> {
        this.stopped = true;
        this.#abort.abort();
        await this.#feed?.close();
        for (const writer of this.#writers) await writer.dispose();
    }

    get cursor(): number {
        return this.#feed?.cursor ?? 0;
    }

    /** Gives the idle loop the log up to a position, and lets it run until it is about to write. */
    feed(until: number, commits: boolean): Promise<void> {
        this.#nextBatch = { until, commits, snapshotsEnded: this.snapshots.ended };
        return this.gate.advance();
    }

    #wrapLoop(): void {
        const loop = this.#loop;
        const { checkout, source } = this.#installation;
        this.#unpackRows(loop.sourceRowConverter);
        this.#unpackRows(loop.snapshotter.sourceRowConverter);

        // The service cleans up at every start of a job, and a scenario only at `cleanup`.
        wrap(loop, 'cleanupStoppedSyncConfigs', () => () => Promise.resolve());
        wrap(loop, 'streamChanges', (real) => () => {
            const streaming = real();
            this.gate.follow(streaming);
            return streaming;
        });
        wrap(loop, 'rawChangeStreamBatches', (real) => (options) => {
            this.#feed = new ChangeFeed(checkout, source, loop, real(options), options.lsn);
            return this.#batches(this.#feed);
        });
        wrap(
            loop,
            'writeChange',
            (real) => (writer, table, change) => this.#writeChange(real, writer, table, change),
        );
    }

    async *#batches(feed: ChangeFeed): AsyncGenerator<ChangeBatch> {
        for (;;) {
            await this.gate.hold('idle');
            yield await feed.nextBatch(this.#nextBatch.until, this.#nextBatch.commits);
            this.#noteSaved(feed.cursor);
        }
    }

    #unpackRows(converter: RowConverter): void {
        const { checkout, source, firings } = this.#installation;
        wrap(converter, 'rawToSqliteRow', () => (stored) => {
            const { _id, columns } = source.unpack(stored);
            const row = checkout.driver.BSON.deserialize(columns, {
                useBigInt64: true,
                promoteBuffers: true,
            });
            firings.columns = columns;
            return { row, replicaId: _id };
        });
    }

    /** A truncate and a change of key reach the writer as they would from a SQL source. */
    #writeChange(
        real: ChangeStream['writeChange'],
        writer: Writer,
        table: SourceTable,
        change: ChangeEvent,
    ): Promise<unknown> {
        const { checkout, source } = this.#installation;
        this.#streaming = source.positionAt(change.clusterTime.toBigInt());
        this.#noteSaved(this.#streaming - 1);
        const entry = source.entry(this.#streaming);
        if (entry?.kind === 'truncate') return writer.truncate([table]);
        if (entry?.kind !== 'update' || !entry.old_key || !change.fullDocument)
            return real(writer, table, change);

        const { row, replicaId } = this.#loop.sourceRowConverter.rawToSqliteRow(
            change.fullDocument,
        );
        const old: Document = fromHex(checkout.driver, entry.old_key, { useBigInt64: true });
        return writer.save({
            tag: 'update',
            sourceTable: table,
            after: row,
            afterReplicaId: replicaId,
            beforeReplicaId: old._id,
        });
    }

    /**
     * Tells the checks that the changes up to a position have fired all the events that they will.
     */
    #noteSaved(until: number): void {
        const { journal, source } = this.#installation;
        if (this.#loop.sync_rules.eventDescriptors.length === 0) return;
        while (this.#saved < until)
            if (source.entry(++this.#saved)?.kind !== 'marker')
                journal.note({ event: 'change-saved', stream: this.stream, position: this.#saved });
    }

    #wrapStorage(): void {
        const { journal } = this.#installation;
        wrap(
            this.storage,
            'compactInitialReplication',
            (real) => (options) => journal.as('compact', () => real(options)),
        );
        wrap(this.storage, 'createWriter', (real) => async (options) => {
            const writer = await real(options);
            const streams = !options.skipExistingRows;
            this.#writers.push(writer);
            this.#wrapWriter(writer, streams);
            if (streams) this.#holdBeforePublishing((this.writer = writer));
            return writer;
        });
    }

    #wrapWriter(writer: Writer, streams: boolean): void {
        const installation = this.#installation;
        wrap(
            writer,
            'resolveTables',
            (real) => (options) =>
                real({ ...options, idGenerator: () => installation.nextTableId() }),
        );
        wrap(writer, 'save', (real) => (change: RowChange) => {
            installation.firings.saving = {
                stream: this.stream,
                position: streams ? this.#streaming : 0,
                change,
            };
            return real(change);
        });
        // A new writer's first flush may have nothing to store, and that is no step.
        wrap(writer, 'withReplicationTransaction', (real) => async (description, work) => {
            if (!description.startsWith('Flushing 0 ') || writer.write_checkpoint_batch.length > 0)
                await (streams ? this.gate.hold('step') : this.snapshots.beforeTransaction());
            return real(description, work);
        });
    }

    #holdBeforePublishing(writer: Writer): void {
        const { journal, source } = this.#installation;
        wrap(writer, 'commit', (real) => async (lsn, options) => {
            this.#noteSaved(this.cursor);
            await writer.flush(options);
            await this.gate.hold('step');
            const result = await real(lsn, options);
            const published = result.checkpointCreated;
            this.#isServed ||= published;
            // A snapshot that ended after this marker was written holds the commit back. Both have
            // one position in a scenario's log, so the checks could not tell why.
            if (!published && this.snapshots.ended > this.#nextBatch.snapshotsEnded) return result;
            const position = source.positionOfLsn(lsn);
            journal.note({
                event: 'commit',
                stream: this.stream,
                position,
                cursor: this.cursor,
                published,
                is_served: this.#isServed,
            });
            return result;
        });
    }
}
