// One installation of the service: its two scratch databases, and all that it holds in memory.
import { Firings } from './firings.ts';
import { Journal } from './journal.ts';
import type { Knobs } from './knobs.ts';
import type { Client, Db, ObjectId } from './mongodb.ts';
import { Objects } from './objects.ts';
import { ReplicationJob } from './replication-job.ts';
import { Source } from './source.ts';
import { Translator } from './translate.ts';
import type {
    Checkout,
    DeployedConfig,
    ReplicationStream,
    Storage,
    StorageFactory,
    SyncRules,
} from './upstream.ts';

/**
 * Collections that belong to no replication stream. They are emptied between scenarios, which is
 * faster than making them.
 */
const SHARED_COLLECTIONS = [
    'sync_rules',
    'sync_config',
    'op_id_sequence',
    'write_checkpoints',
    'custom_write_checkpoints',
    'checkpoint_events',
];

/** The id of the source table that is made as this number, from 1. */
export function tableId(number: number): string {
    return `aa${number.toString(16).padStart(22, '0')}`;
}

export class Installation {
    readonly checkout: Checkout;
    readonly knobs: Knobs;
    readonly client: Client;
    readonly db: Db;
    readonly source: Source;
    readonly objects: Objects;
    readonly translator: Translator;
    readonly journal: Journal;
    readonly firings: Firings;
    factory: StorageFactory;

    readonly #jobs = new Map<number, ReplicationJob>();
    #streams: ReplicationStream[] | undefined;
    #tablesMade = 0;

    constructor(
        checkout: Checkout,
        knobs: Knobs,
        client: Client,
        names: { storage: string; source: string },
    ) {
        this.checkout = checkout;
        this.knobs = knobs;
        this.client = client;
        this.db = client.db(names.storage);
        this.source = new Source(checkout.driver, client.db(names.source));
        this.objects = new Objects(checkout, knobs);
        this.translator = new Translator(this.source, this.objects);
        this.journal = new Journal(checkout.driver, client, names.storage, this.translator);
        this.firings = new Firings(checkout.driver, this.journal);
        this.factory = this.#newFactory();
    }

    #newFactory(): StorageFactory {
        const { MongoBucketStorage, PowerSyncMongo } = this.checkout;
        const { knobs } = this;
        const factory = new MongoBucketStorage(
            new PowerSyncMongo(this.client, { database: this.db.databaseName }),
            {
                replicationStreamNamePrefix: 'powersync_',
                supportsMultipleSyncConfigs: true,
                clearBatchThrottleRate: 0,
                // A lost position makes the service deploy by itself, at its default version.
                get defaultStorageVersion(): number {
                    return knobs.get('storage_version') ?? 3;
                },
            },
        );
        factory.registerListener({ replicationEvent: (event) => this.firings.handle(event) });
        this.objects.attachTo(factory);
        return factory;
    }

    /** Loses all that is in memory. */
    async crash(): Promise<void> {
        await this.stopReplication();
        this.factory = this.#newFactory();
    }

    /** Makes it as new, for the next scenario. */
    async reset(): Promise<void> {
        await this.crash();
        const quickly = { writeConcern: { w: 1 } };
        const present = (await this.db.listCollections({}, { nameOnly: true }).toArray()).map(
            ({ name }) => name,
        );
        for (const name of present) {
            const collection = this.db.collection(name);
            await (SHARED_COLLECTIONS.includes(name)
                ? collection.deleteMany({}, quickly)
                : collection.drop(quickly));
        }
        for (const name of SHARED_COLLECTIONS)
            if (!present.includes(name)) await this.db.createCollection(name, quickly);
        await this.source.reset();
        this.knobs.reset();
        this.objects.reset();
        this.journal.reset();

        this.firings.checkpointEvent = null;
        this.#tablesMade = 0;
        this.translator.startedMs = Date.now();
    }

    /**
     * As the service's migrations would have made them. They are reported with the first deploy.
     */
    noteSharedCollections(): void {
        for (const collection of SHARED_COLLECTIONS)
            this.journal.note({ event: 'create', collection });
    }

    async dropDatabases(): Promise<void> {
        // Closing ends any transaction in which the service hangs, and that would block the drop.
        await this.client.close();
        await this.client.connect();
        await Promise.all([this.db.dropDatabase(), this.source.db.dropDatabase()]);
    }

    /** The service's own ids are random, and they decide subkeys and the checksums of REMOVEs. */
    nextTableId(): ObjectId {
        return new this.checkout.driver.ObjectId(tableId(++this.#tablesMade));
    }

    rulesOf(storage: Storage): SyncRules {
        return storage.getParsedSyncRules({ defaultSchema: this.source.db.databaseName });
    }

    /** The config that clients are given, with its storage in the scenario's checkpoint mode. */
    async served(): Promise<DeployedConfig | null> {
        const served = await this.factory.getActiveSyncConfig();
        const eventName = this.firings.checkpointEvent;
        if (this.checkout.hasEventIds)
            served?.storage.setWriteCheckpointMode(
                eventName === null ? { mode: 'managed' } : { mode: 'custom', eventName },
            );
        return served;
    }

    /**
     * Call when configs may have changed their states. As in the service, a job whose configs have
     * changed is stopped.
     */
    async refreshStreams(): Promise<ReplicationStream[]> {
        const streams = await this.factory.getReplicatingReplicationStreams();
        for (const job of this.#jobs.values())
            if (!streams.some((stream) => stream.replicationJobId === job.id))
                await this.#stop(job);
        return (this.#streams = streams.sort(
            (a, b) => a.replicationStreamId - b.replicationStreamId,
        ));
    }

    /** The streams that replicate, oldest first. */
    async streams(): Promise<ReplicationStream[]> {
        return this.#streams ?? this.refreshStreams();
    }

    /** The job of the oldest stream whose number is at least this. It is started if need be. */
    async jobFrom(number: number): Promise<ReplicationJob | undefined> {
        const stream = (await this.streams()).find(
            ({ replicationStreamId }) => replicationStreamId >= number,
        );
        if (!stream) return undefined;
        const running = this.#jobs.get(stream.replicationStreamId);
        if (running) return running;
        const job = new ReplicationJob(this, stream);
        this.#jobs.set(job.stream, job);
        await this.drive('replicate', () => job.start());
        return job;
    }

    /**
     * Lets a part of a replication job run. An error ends the jobs, which start again from storage
     * when they are needed.
     */
    async drive(activity: 'replicate' | 'snapshot', work: () => Promise<void>): Promise<void> {
        try {
            await this.journal.as(activity, work);
        } catch (error) {
            await this.stopReplication();
            throw error;
        }
    }

    async stopReplication(): Promise<void> {
        for (const job of this.#jobs.values()) await this.#stop(job);
        this.#streams = undefined;
    }

    async #stop(job: ReplicationJob): Promise<void> {
        this.#jobs.delete(job.stream);
        await job.stop();
    }
}
