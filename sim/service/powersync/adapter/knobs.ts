// Most of a scenario's size knobs are constants in the service. A load hook makes them variables as
// each module is read, and leaves the checkout's files alone. A constant keeps the checkout's own
// value until a scenario sets its knob.
import { registerHooks } from 'node:module';

interface Rewrite {
    file: string;
    find: RegExp;
    replacement: string;
    knob?: string;
}

const HOOK = 'globalThis[Symbol.for("bucketsim.knobs")]';

/** A constant at the top of a module. */
function constant(knob: string, file: string, name: string): Rewrite {
    return {
        knob,
        file,
        find: new RegExp(`^(export )?const ${name} = (.*?);`, 'm'),
        replacement: `$1let ${name} = $2; ${HOOK}.bind("${knob}", ${name}, (value) => { ${name} = value; });`,
    };
}

/** A number within a function, which follows the given words. */
function literal(knob: string, file: string, before: string): Rewrite {
    return {
        knob,
        file,
        find: new RegExp(`(${before} )([0-9_]+)`, 'g'),
        replacement: `$1(${HOOK}.get("${knob}") ?? $2)`,
    };
}

const REWRITES: Rewrite[] = [
    constant('chunk_bytes', 'v3/chunking.js', 'DEFAULT_MAX_DOC_SIZE_BYTES'),
    constant('read_limit', 'storage/BucketStorage.js', 'DEFAULT_DOCUMENT_BATCH_LIMIT'),
    constant('read_bytes', 'storage/BucketStorage.js', 'DEFAULT_DOCUMENT_CHUNK_LIMIT_BYTES'),

    constant('cache_entries', 'storage/ChecksumCache.js', 'DEFAULT_MAX_SIZE'),
    constant('merge_min_chunks', 'v3/compact-utils.js', 'MERGE_CHUNKS_THRESHOLD'),
    constant('flush_max_rows', 'implementation/OperationBatch.js', 'MAX_BATCH_COUNT'),
    constant('flush_max_bytes', 'implementation/OperationBatch.js', 'MAX_RECORD_BATCH_SIZE'),
    constant(
        'record_batch_bytes',
        'implementation/OperationBatch.js',
        'MAX_CURRENT_DATA_BATCH_SIZE',
    ),
    constant('transaction_max_ops', 'common/PersistedBatch.js', 'MAX_TRANSACTION_DOC_COUNT'),
    constant('transaction_max_bytes', 'common/PersistedBatch.js', 'MAX_TRANSACTION_BATCH_SIZE'),
    constant('row_max_chars', 'implementation/MongoBucketBatchShared.js', 'MAX_ROW_SIZE'),
    constant('scheduled_buckets', 'v3/MongoCompactorV3.js', 'SCHEDULED_COMPACTION_BATCH_SIZE'),
    literal('truncate_batch_rows', 'implementation/MongoBucketBatch.js', 'const BATCH_LIMIT ='),
    literal('clear_min_ops', 'v3/MongoCompactorV3.js', 'opsSincePut >='),
    literal('interrupt_ops', 'sync/sync.js', 'syncedOperations >='),
    literal('watch_max_changes', 'v3/MongoWriteCheckpointAPIV3.js', 'const limit ='),
    // No time passes in a scenario, so any grace but none lasts to its end.
    {
        knob: 'object_grace',
        file: 'object-storage/ObjectStorageLifecycle.js',
        find: /\+ OBJECT_STORAGE_REFERENCE_GRACE_MS/,
        replacement: `+ (${HOOK}.get("object_grace") === 0 ? 0 : 1e10)`,
    },
    // It imports only types, and by an alias that Node does not know.
    { file: 'helpers/MemoryObjectStorage.ts', find: /^import [^;]*;/, replacement: '' },
    // The pause after each checkpoint gives other connections a turn, and here they wait for
    // theirs.
    { file: 'sync/sync.js', find: /setTimeout\(resolve, 10\)/, replacement: 'resolve()' },
];

/** Knobs that the adapter hands to the service as options, or acts on itself. */
const OPTIONS = [
    'compact_batch_docs',
    'compact_batch_bytes',
    'clear_batch_docs',
    'compact_memory_bytes',
    'snapshot_chunk_rows',
    'max_buckets',
    'max_lookup_results',
    'retention',
    'storage_version',
];

/** These belong to profile rechunk, and change nothing in the model either. */
const WITHOUT_EFFECT = ['min_bucket_changes', 'min_change_percent'];

export class Knobs {
    readonly known = new Set([...OPTIONS, ...WITHOUT_EFFECT]);
    readonly #values = new Map<string, number>();
    readonly #constants = new Map<string, { usual: number; assign: (value: number) => void }>();

    /** Call before any module under `root`, a file URL, is imported. */
    hookInto(root: string): void {
        Object.assign(globalThis, { [Symbol.for('bucketsim.knobs')]: this });
        registerHooks({
            load: (url, context, load) => {
                const loaded = load(url, context);
                const rewrites = url.startsWith(root)
                    ? REWRITES.filter(({ file }) => url.endsWith(`/${file}`))
                    : [];
                if (rewrites.length === 0 || !loaded.source) return loaded;
                const source =
                    typeof loaded.source === 'string'
                        ? loaded.source
                        : new TextDecoder().decode(loaded.source);
                return {
                    ...loaded,
                    source: rewrites.reduce(
                        (text, rewrite) => this.#rewrite(text, rewrite),
                        source,
                    ),
                };
            },
        });
    }

    #rewrite(source: string, { find, replacement, knob }: Rewrite): string {
        const rewritten = source.replace(find, replacement);
        if (knob && rewritten !== source) this.known.add(knob);
        return rewritten;
    }

    /** Called by a rewritten module. */
    bind(knob: string, usual: number, assign: (value: number) => void): void {
        this.#constants.set(knob, { usual, assign });
    }

    get(knob: string): number | undefined {
        return this.#values.get(knob);
    }

    set(knob: string, value: number): void {
        this.#values.set(knob, value);
        this.#constants.get(knob)?.assign(value);
    }

    unset(knob: string): void {
        this.#values.delete(knob);
        const bound = this.#constants.get(knob);
        bound?.assign(bound.usual);
    }

    reset(): void {
        for (const knob of this.#values.keys()) this.unset(knob);
    }
}
