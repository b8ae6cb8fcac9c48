// What the adapter takes the service's objects to be. Some of these members are private there, so
// checkout.ts makes sure that they exist before anything runs.
import type { Client, Db, Document, Driver, ObjectId, Timestamp } from './mongodb.ts';

export interface SourceTable {
    readonly id: ObjectId;
    readonly name: string;
}

export interface TablePattern {
    readonly connectionTag: string;
    readonly schema: string;
    readonly name: string;
    readonly tablePrefix: string;
    readonly isWildcard: boolean;
}

export interface SyncRules {
    getSourceTables(): TablePattern[];
    readonly eventDescriptors: unknown[];
}

export interface RowChange {
    tag: string;
    sourceTable: SourceTable;
    after?: Document;
    afterReplicaId?: unknown;
    beforeReplicaId?: unknown;
}

export interface CustomCheckpoint {
    user_id: string;
    checkpoint: bigint;
    event_id?: string;
    checkpoint_requested_at?: Date;
}

export interface Writer {
    readonly options: object;
    readonly write_checkpoint_batch: unknown[];
    save(change: RowChange): Promise<unknown>;
    truncate(tables: SourceTable[]): Promise<unknown>;
    flush(options?: unknown): Promise<unknown>;
    commit(lsn: string, options?: unknown): Promise<{ checkpointCreated: boolean }>;
    resolveTables(options: { idGenerator?: () => ObjectId }): Promise<unknown>;
    withReplicationTransaction(description: string, work: unknown): Promise<void>;
    addCustomWriteCheckpoint(checkpoint: CustomCheckpoint): void;
    dispose(): Promise<void>;
}

export interface FiredEvent {
    batch: Writer;
    table: SourceTable & { ref: unknown };
    data: { op: string; after?: Document };
    event: {
        name: string;
        evaluateRowWithErrors(row: { sourceTable: unknown; record: Document }): {
            result?: { data: Document };
        };
    };
    event_id?: string;
}

export interface Checkpoint {
    readonly checkpoint: bigint;
    readonly lsn: string | null;
    getParameterSets?(...lookups: unknown[]): Promise<unknown>;
}

export interface CheckpointUpdate {
    base: Checkpoint;
    writeCheckpoint: bigint | null;
    update: unknown;
}

export interface BucketRequest {
    bucket: string;
    source: unknown;
    start?: bigint;
    end?: bigint;
}

export interface DataChunk {
    targetOp: bigint | null;
    chunkData: {
        bucket: string;
        after: string;
        next_after: string;
        has_more: boolean;
        data: {
            op_id: string;
            op: string;
            checksum: number | bigint;
            object_type?: string;
            object_id?: string;
            subkey?: string;
            data?: string | null;
        }[];
    };
}

export type ReadItem = DataChunk | { hasMore: boolean };

export type Checksum =
    { checksum: number; count: number } | { partialChecksum: number; partialCount: number };

/** A stored document of ops. */
export interface Chunk {
    _id: { o: bigint };
    min_op: bigint;
    count: number;
    size: number;
    target_op: bigint | null;
    has_clear_op?: true;
    ops?: Document[];
    storage_ref?: { path: string; file_size: number };
}

export interface ObjectStore {
    put(path: string, data: Uint8Array, metadata: Document): Promise<void>;
    get(path: string): Promise<{ data: Uint8Array }>;
    delete(paths: string[]): Promise<void>;
}

export interface Lease {
    startRenewal(): void;
    throwIfLost(): Promise<void>;
}

export interface BucketState {
    _id: { d: string; b: string };
}

export interface Compactor {
    findScheduledBucketBatch(dueBefore: Date): Promise<BucketState[]>;
    claimBucket(filter: { _id: unknown }, ...rest: unknown[]): Promise<Lease | null>;
    rescheduleUnclaimedBuckets(...states: unknown[]): Promise<void>;
    flushCompactionGroup(
        bucket: string,
        group: { inputs: unknown[]; changed: boolean },
        ...rest: unknown[]
    ): Promise<unknown>;
    clearLeadingFullDocuments(...range: unknown[]): Promise<{ done: boolean }>;
    clearBoundaryDocument(...range: unknown[]): Promise<unknown>;
    finalizeCompactedBucket(result: unknown): Promise<void>;
}

/** The storage of one replication stream. */
export interface Storage {
    readonly replicationStreamId: number;
    readonly replicationStream: ReplicationStream;
    readonly storageIds: { parameterIndexIds: string[] };
    readonly checksums: {
        computePartialChecksums(
            requests: BucketRequest[],
            snapshot: object,
        ): Promise<Map<string, Checksum>>;
    };
    sharedIter: { [Symbol.asyncIterator](): AsyncIterator<Checkpoint> };
    singleSyncConfigMapping?: () => { bucketSourceId(source: unknown): unknown };

    getParsedSyncRules(options: { defaultSchema: string }): SyncRules;
    getStatus(): Promise<{ snapshotDone: boolean }>;
    createWriter(options: { skipExistingRows?: boolean }): Promise<Writer>;
    getCheckpoint(): Promise<Checkpoint>;
    getCheckpointInternal(): Promise<Checkpoint | null>;
    watchCheckpointChanges(options: {
        user_id: string;
        syncConfig: SyncRules;
        signal: AbortSignal;
    }): AsyncIterable<CheckpointUpdate>;
    getChecksums(
        checkpoint: Checkpoint,
        buckets: BucketRequest[],
        options?: unknown,
    ): Promise<Map<string, Checksum>>;
    clearChecksumCache(): void;
    getBucketDataBatch(
        checkpoint: Checkpoint,
        buckets: BucketRequest[],
        options?: unknown,
    ): AsyncIterable<ReadItem>;
    compact(options: Document): Promise<void>;
    compactInitialReplication(options: unknown): Promise<unknown>;
    createMongoCompactor(options: unknown): Compactor;
    createMongoParameterCompactor(...options: unknown[]): { compact(): Promise<unknown> };
    cleanupStoppedSyncConfigs(options: Document): Promise<Record<string, number>>;
    terminate(options: { clearStorage: boolean }): Promise<void>;
    setWriteCheckpointMode(mode: { mode: string; eventName?: string }): void;
    lastWriteCheckpoint(filter: { user_id: string; syncConfig: SyncRules }): Promise<bigint | null>;
}

export interface ConfigContent {
    readonly syncConfigId: string;
    readonly syncConfigState: string;
    readonly compiled_plan: unknown;
}

export interface ReplicationStream {
    readonly replicationStreamId: number;
    readonly replicationJobId: string;
    readonly state: string;
    readonly syncConfigContent: ConfigContent[];
}

export interface DeployedConfig {
    readonly content: ConfigContent;
    readonly replicationStream: ReplicationStream;
    readonly storage: Storage;
}

export interface ConfigUpdate {
    config: { parsed: { config: SyncRules & { storageVersion?: number } } };
    storageVersion?: number;
    forceNewReplicationStream?: boolean;
}

/** The storage of a whole installation. */
export interface StorageFactory {
    registerListener(listener: { replicationEvent(event: FiredEvent): void }): unknown;
    configureSyncRules(update: ConfigUpdate): Promise<{ updated: boolean }>;
    updateSyncRules(update: ConfigUpdate): Promise<unknown>;
    restartReplication(stream: number): Promise<void>;
    getActiveSyncConfig(): Promise<DeployedConfig | null>;
    getDeployingSyncConfig(): Promise<DeployedConfig | null>;
    getReplicatingReplicationStreams(): Promise<ReplicationStream[]>;
    getStoppedReplicationStreams(): Promise<ReplicationStream[]>;
    getInstance(stream: ReplicationStream): Storage;
}

export interface ChangeBatch {
    events: Buffer[];
    resumeToken: unknown;
    byteSize: number;
}

export interface ChangeEvent {
    _id: unknown;
    clusterTime: Timestamp;
    ns?: unknown;
    documentKey?: { _id: unknown };
    fullDocument?: Buffer;
}

export interface RowConverter {
    rawToSqliteRow(document: Buffer): { row: Document; replicaId: unknown };
}

export interface SnapshotPage {
    docs: unknown[];
}

export interface SnapshotQuery {
    readonly batchSize: number;
    readonly lastKey: unknown;
    nextChunk(): PromiseLike<SnapshotPage>;
}

export interface Snapshotter {
    readonly queue: Set<{ table: SourceTable }>;
    readonly sourceRowConverter: RowConverter;
    snapshotChunkLength: number;
    replicationLoop(): Promise<void>;
    resolveQualifiedTableNames(writer: Writer, pattern: TablePattern): Promise<SourceTable[]>;
    replicateTable(table: SourceTable): Promise<void>;
    snapshotTable(writer: Writer, table: SourceTable): Promise<void>;
    markSnapshotDone(): Promise<void>;
}

/** The replication loop for a MongoDB source. */
export interface ChangeStream {
    readonly snapshotter: Snapshotter;
    readonly sync_rules: SyncRules;
    readonly sourceRowConverter: RowConverter;
    readonly checkpointImplementation: {
        parseResumePosition(lsn: string): { resumeAfter: unknown };
    };
    replicate(): Promise<void>;
    streamChanges(): Promise<void>;
    cleanupStoppedSyncConfigs(): Promise<void>;
    rawChangeStreamBatches(options: { lsn: string }): AsyncIterableIterator<ChangeBatch>;
    createBatchCheckpoint(): Promise<string>;
    writeChange(writer: Writer, table: SourceTable, change: ChangeEvent): Promise<unknown>;
}

export interface SourceHead {
    createReplicationHead(
        record: (lsn: string) => Promise<{ response: { writeCheckpoints: Map<string, bigint> } }>,
    ): Promise<unknown>;
}

export interface SyncLimits {
    maxBuckets: number;
    maxParameterQueryResults: number;
}

export interface Core {
    CHECKPOINT_INVALIDATE_ALL: unknown;
    SUPPORTED_STORAGE_VERSIONS: number[];
    updateSyncRulesFromYaml(
        yaml: string,
        options: { validate: boolean; defaultSchema: string },
    ): ConfigUpdate;
    hashData(table: string, id: string, data: string | null): number;
    hashDelete(subkey: string): number;
    JwtPayload: new (claims: unknown) => object;
    SyncContext: new (options: SyncLimits & { maxDataFetchConcurrency: number }) => SyncLimits;
    RequestTracker: new (metrics: unknown) => object;
    BucketChecksumState: new (options: Document) => {
        buildNextCheckpointLine(update: CheckpointUpdate): Promise<{
            bucketsToFetch: { definition: string; bucket: string; priority: number }[];
        }>;
    };
    streamResponse(options: Document): AsyncIterable<unknown>;
    ndjson(lines: AsyncIterable<unknown>): AsyncIterable<string>;
    WriteCheckpointBatcher: new (
        source: () => SourceHead,
        storage: () => StorageFactory,
    ) => {
        enqueue(user: string, number?: bigint): Promise<{ writeCheckpoint: string }>;
    };
}

export interface Checkout {
    driver: Driver;
    core: Core;
    logger: unknown;
    /** Whether events have ids of their own, as they do from pull requests 763 and 764 on. */
    hasEventIds: boolean;
    /** Whether lookup compaction raises a fence, as it does from pull request 759 on. */
    hasLookupFence: boolean;
    PowerSyncMongo: new (client: Client, options: { database: string }) => object;
    MongoBucketStorage: new (database: object, options: Document) => StorageFactory;
    MemoryObjectStorage?: new () => ObjectStore;
    ChangeStream: new (options: Document) => ChangeStream;
    ChunkedSnapshotQuery: { prototype: SnapshotQuery };
    replicaIdToSubkey(table: ObjectId, key: unknown): string;
    serializeBucketData(bucket: string, ops: Document[], options: { targetOp?: bigint }): Chunk;
    parseChangeDocument(event: Buffer): ChangeEvent;
    createCheckpointImplementation(
        isDocumentDb: false,
        context: { client: Client; db: Db; logger: unknown },
    ): SourceHead;
}

/** Counts nothing, and so has nothing to send anywhere. */
export const NO_METRICS = { getCounter: () => ({ add: () => undefined }) };
