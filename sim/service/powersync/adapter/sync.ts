// A client's connection: the service's own sync stream, with each use of storage held for its step.
// The lines that the stream has ready wait in a queue, and sending one is a step too.
import { setImmediate, setTimeout } from 'node:timers/promises';

import { CheckpointFeed } from './checkpoint-feed.ts';
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import { byBytes, type Document } from './mongodb.ts';
import type { ClientRequest, LineOrigin, Progress } from './protocol.ts';
import { callReadPath } from './read.ts';
import {
    type Checkpoint,
    type DeployedConfig,
    NO_METRICS,
    type Storage,
    type SyncLimits,
} from './upstream.ts';
import { overlay, wrap } from './wrap.ts';

/** The service's own defaults, which lie in its config loader. */
const DEFAULT_LIMIT = 1000;
const TOKEN_LIFETIME_S = 7 * 24 * 60 * 60;

function limitsOf({ knobs }: Installation): SyncLimits {
    return {
        maxBuckets: knobs.get('max_buckets') ?? DEFAULT_LIMIT,
        maxParameterQueryResults: knobs.get('max_lookup_results') ?? DEFAULT_LIMIT,
    };
}

/** What the service's HTTP route would have made of a client's request. */
function decode(installation: Installation, request: ClientRequest) {
    const { JwtPayload, SyncContext } = installation.checkout.core;
    const token = new JwtPayload(JSON.parse(request.token ?? '{}'));
    Object.defineProperty(token, 'exp', {
        value: Math.floor(Date.now() / 1000) + TOKEN_LIFETIME_S,
    });
    const subscriptions = request.subscriptions.map(({ stream, parameters, priority }) => ({
        stream,
        parameters: JSON.parse(parameters ?? '{}') as unknown,
        override_priority: priority < 0 ? null : Number(priority),
    }));
    const params: Document = {
        raw_data: true,
        client_id: request.client_id,
        parameters: JSON.parse(request.parameters ?? '{}'),
        streams: { include_defaults: !request.skips_defaults, subscriptions },
    };
    return {
        token,
        params,
        syncContext: new SyncContext({ ...limitsOf(installation), maxDataFetchConcurrency: 1 }),
    };
}

class Connection {
    readonly #installation: Installation;
    readonly #served: DeployedConfig;
    readonly #checkpoints: CheckpointFeed;
    readonly #limits: SyncLimits;
    readonly #abort = new AbortController();

    readonly #lines: (LineOrigin & { text: string })[] = [];
    readonly #held = new Map<'sum' | 'read' | 'chunk', () => void>();
    /** The uses of storage that have been let through and have not ended. */
    readonly #running = new Set<Promise<unknown>>();
    #pickedUp: PromiseWithResolvers<void> | undefined;
    #owesSum = false;
    #pickedUpInDownload = false;
    #isInterrupted = false;
    #announcedPosition = 0;
    #nextRead = '';
    #end: { error?: unknown } | undefined;

    constructor(installation: Installation, served: DeployedConfig, request: ClientRequest) {
        const { core } = installation.checkout;
        const { token, params, syncContext } = decode(installation, request);
        this.#installation = installation;
        this.#served = served;
        this.#checkpoints = new CheckpointFeed(served.storage, installation.source);
        this.#limits = syncContext;
        const lines = core.streamResponse({
            syncContext,
            bucketStorage: this.#heldStorage(served.storage),
            syncRules: installation.rulesOf(served.storage),
            params: {
                ...params,
                buckets: request.buckets.map(({ name, after }) => ({ name, after: String(after) })),
            },
            token,
            tokenStreamOptions: { keep_alive: false },
            tracker: new core.RequestTracker(NO_METRICS),
            signal: this.#abort.signal,
            isEncodingAsBson: false,
        });
        this.#receive(core.ndjson(lines)).then(
            () => (this.#end = {}),
            (error: unknown) => (this.#end = { error }),
        );
    }

    async #receive(lines: AsyncIterable<string>): Promise<void> {
        const { replicationStream, content } = this.#served;
        for await (const text of lines) {
            const announces = /^\{"checkpoint(_diff)?"/.test(text);
            if (announces && this.#checkpoints.last)
                this.#announcedPosition = this.#checkpoints.positionOf(this.#checkpoints.last);
            const origin = {
                stream: replicationStream.replicationStreamId,
                config: content.syncConfigId,
                position: this.#announcedPosition,
            };
            this.#lines.push({ text, ...origin });
        }
    }

    #heldStorage(storage: Storage): Storage {
        return overlay(storage, {
            watchCheckpointChanges: (options) => this.#watch(options),
            getBucketDataBatch: (...call) => this.#read(storage, call),
            getChecksums: async (...query) => {
                await this.#hold('sum');
                return this.#follow(storage.getChecksums(...query));
            },
        });
    }

    async *#watch(options: Parameters<Storage['watchCheckpointChanges']>[0]) {
        try {
            for await (const update of this.#checkpoints.storage.watchCheckpointChanges(options)) {
                this.#pickedUp?.resolve();
                yield update;
            }
        } finally {
            this.#pickedUp?.resolve();
        }
    }

    async *#read(storage: Storage, call: Parameters<Storage['getBucketDataBatch']>) {
        const [{ checkpoint }, buckets] = call;
        if (buckets.length === 0) return;
        this.#nextRead = [
            checkpoint,
            ...buckets.flatMap(({ bucket, start }) => [bucket, start]),
        ].join('\n');
        await this.#hold('read');
        const items = this.#isInterrupted
            ? []
            : (await this.#follow(callReadPath(this.#installation, storage, ...call))).items;
        for (const item of items) {
            if ('chunkData' in item && item.chunkData.data.length > 0) await this.#hold('chunk');
            if (this.#isInterrupted) break;
            yield item;
        }
        if (this.#isInterrupted) yield { hasMore: true };
    }

    /**
     * The stream looks for a newer checkpoint only after it has sent a chunk, and one is picked up
     * here only later. To settle that race, storage then gives no further chunk, and says that it
     * has more.
     */
    async #letNewerCheckpointIn(): Promise<void> {
        // A stream that waits for the next checkpoint already found nothing new in this one.
        if (this.#checkpoints.isAwaited) return;
        this.#isInterrupted = true;
        await this.#release(this.#held.has('read') ? 'read' : 'chunk');
        this.#isInterrupted = false;
    }

    #hold(use: 'sum' | 'read' | 'chunk'): Promise<void> {
        return new Promise((resolve) => this.#held.set(use, resolve));
    }

    #follow<Result>(use: Promise<Result>): Promise<Result> {
        this.#running.add(use);
        return use.finally(() => this.#running.delete(use));
    }

    /** Waits until the stream can do no more without a step. */
    async #comeToRest(): Promise<void> {
        for (;;) {
            await setImmediate();
            if (this.#running.size > 0) await Promise.allSettled(this.#running);
            else if (this.#end || this.#held.size > 0 || this.#checkpoints.isAwaited) return;
            else await setTimeout(1); // The stream is in a pause of its own.
        }
    }

    async #release(use: 'sum' | 'read' | 'chunk'): Promise<void> {
        this.#held.get(use)?.();
        this.#held.delete(use);
        await this.#comeToRest();
    }

    async #pickUp(checkpoint: Checkpoint | null): Promise<void> {
        const lookups = checkpoint as Required<Checkpoint> | null;
        if (lookups)
            wrap(
                lookups,
                'getParameterSets',
                (real) =>
                    (...query) =>
                        this.#follow(real(...query)),
            );
        this.#pickedUpInDownload = this.#held.has('read') || this.#held.has('chunk');
        this.#pickedUp = Promise.withResolvers();
        void this.#follow(this.#pickedUp.promise);
        this.#checkpoints.handOver(checkpoint);
        this.#owesSum = checkpoint !== null;
        await this.#comeToRest();
    }

    #sendLine(): void {
        const line = this.#lines.shift();
        if (line) this.#installation.journal.note({ event: 'line', ...line });
    }

    async #useStorage(): Promise<Progress> {
        const news = this.#checkpoints.isAwaited ? await this.#checkpoints.news() : undefined;
        if (news !== undefined) {
            await this.#pickUp(news);
        } else if (this.#held.has('chunk')) {
            await this.#release('chunk');
            this.#sendLine();
        } else if (this.#held.has('read')) {
            const read = this.#nextRead;
            await this.#release('read');
            if (this.#held.has('read') && this.#nextRead === read) return 'stalled';
        } else {
            return 'waits';
        }
        return 'made';
    }

    /** It is done once the service has ended the stream. */
    async step(): Promise<Progress> {
        let progress: Progress = 'made';
        Object.assign(this.#limits, limitsOf(this.#installation));
        await this.#comeToRest();
        if (this.#owesSum) {
            this.#owesSum = false;
            await this.#release('sum');
            if (this.#pickedUpInDownload) await this.#letNewerCheckpointIn();
        } else if (this.#lines.length > 0) {
            this.#sendLine();
        } else if (!this.#end) {
            progress = await this.#useStorage();
        }
        if (!this.#end || this.#lines.length > 0) return progress;
        if ('error' in this.#end) throw this.#end.error;
        return 'done';
    }

    close(): void {
        this.#abort.abort();
    }
}

/**
 * A config has no checkpoint to serve while it snapshots a new collection. A client would retry
 * until it has.
 */
async function servedWithCheckpoint(
    installation: Installation,
): Promise<{ served: DeployedConfig; checkpoint: Checkpoint } | undefined> {
    const served = await installation.served();
    const checkpoint = await served?.storage.getCheckpointInternal();
    return served && checkpoint ? { served, checkpoint } : undefined;
}

export async function* sync(installation: Installation, request: ClientRequest): Steps {
    let connection: Connection | undefined;
    try {
        for (let progress: Progress = 'made'; progress !== 'done';) {
            yield progress === 'made' ? undefined : progress;
            const ready = connection ? undefined : await servedWithCheckpoint(installation);
            if (ready) connection = new Connection(installation, ready.served, request);
            progress = (await connection?.step()) ?? 'waits';
        }
    } finally {
        connection?.close();
    }
}

export async function* clientBuckets(installation: Installation, request: ClientRequest): Steps {
    yield;
    const ready = await servedWithCheckpoint(installation);
    if (!ready) return;
    const { core } = installation.checkout;
    const { token, params, syncContext } = decode(installation, request);
    // Nothing is summed, so that a look leaves the checksum cache as it was.
    const bucketStorage = overlay(ready.served.storage, {
        getChecksums: (_, buckets) =>
            Promise.resolve(
                new Map(buckets.map(({ bucket }) => [bucket, { bucket, checksum: 0, count: 0 }])),
            ),
    });
    const syncRules = installation.rulesOf(ready.served.storage);
    const state = new core.BucketChecksumState({
        syncContext,
        bucketStorage,
        syncRules,
        tokenPayload: token,
        syncRequest: params,
    });
    const line = await state.buildNextCheckpointLine({
        base: ready.checkpoint,
        writeCheckpoint: null,
        update: core.CHECKPOINT_INVALIDATE_ALL,
    });
    // A bucket that is both static and dynamic is fetched twice, and announced as the later one.
    const announced = new Map(line.bucketsToFetch.map((each) => [each.bucket, each]));
    const buckets = [...announced.values()].sort((a, b) => byBytes(a.bucket, b.bucket));
    for (const { definition, bucket, priority } of buckets)
        installation.journal.row(definition, bucket, priority);
}
