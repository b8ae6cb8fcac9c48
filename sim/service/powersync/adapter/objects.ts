// Object storage: the in-memory store of the service's own tests, with its requests counted.
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import type { Knobs } from './knobs.ts';
import { type Document, EXACT_TYPES } from './mongodb.ts';
import type { Checkout, Chunk, ObjectStore, StorageFactory } from './upstream.ts';
import { wrap } from './wrap.ts';

const DEFAULT_INLINE_THRESHOLD_BYTES = 16 << 10;

export class Objects {
    costs = { puts: 0, gets: 0, deletes: 0, bytes: 0 };
    readonly #checkout: Checkout;
    readonly #knobs: Knobs;
    #store: ObjectStore | undefined;
    /** By path. The journal may come to a write after its object has been deleted. */
    readonly #unreported = new Map<string, Uint8Array>();

    constructor(checkout: Checkout, knobs: Knobs) {
        this.#checkout = checkout;
        this.#knobs = knobs;
    }

    reset(): void {
        this.costs = { puts: 0, gets: 0, deletes: 0, bytes: 0 };
        this.#store = undefined;
        this.#unreported.clear();
    }

    get #isOn(): boolean {
        return this.#knobs.get('object_storage') === 1;
    }

    get #threshold(): number {
        if (!this.#isOn) return Infinity;
        return this.#knobs.get('inline_threshold_bytes') ?? DEFAULT_INLINE_THRESHOLD_BYTES;
    }

    /** Once there is a store it stays, so that its objects can be read with the knob off again. */
    get #attached(): ObjectStore | undefined {
        const { MemoryObjectStorage } = this.#checkout;
        if (!this.#store && this.#isOn && MemoryObjectStorage)
            this.#store = this.#counted(new MemoryObjectStorage());
        return this.#store;
    }

    #counted(store: ObjectStore): ObjectStore {
        wrap(store, 'put', (real) => (path, data, metadata) => {
            this.costs.puts++;
            this.costs.bytes += data.byteLength;
            this.#unreported.set(path, data);
            return real(path, data, metadata);
        });
        wrap(store, 'get', (real) => async (...request) => {
            this.costs.gets++;
            const found = await real(...request);
            this.costs.bytes += found.data.byteLength;
            return found;
        });
        // The store deletes a prefix by calling this too.
        wrap(store, 'delete', (real) => (paths) => {
            this.costs.deletes += paths.length;
            return real(paths);
        });
        return store;
    }

    /** The service reads its two settings when it starts, but a scenario may set them at any time. */
    attachTo(factory: StorageFactory): void {
        const settings = {
            objectStorage: { get: () => this.#attached },
            inlineThresholdBytes: { get: () => this.#threshold },
        };
        wrap(factory, 'getInstance', (real) => (...stream) => {
            const storage = Object.defineProperties(real(...stream), settings);
            wrap(storage, 'createWriter', (create) => async (...options) => {
                const writer = await create(...options);
                Object.defineProperties(writer.options, settings);
                return writer;
            });
            return storage;
        });
    }

    /** A hand-made chunk as the writer would store it. Paths lie in the folder of its definition. */
    async place(chunk: Chunk, folder: string): Promise<Chunk> {
        const store = this.#attached;
        if (!store || chunk.size <= this.#threshold) return chunk;
        const { ops, ...totals } = chunk;
        const path = `bucket-data/${folder}/hand-made-${this.costs.puts}.bson`;
        const data = this.#checkout.driver.BSON.serialize({ ops });
        await store.put(path, data, { contentType: 'application/bson', contentEncoding: null });
        return { ...totals, storage_ref: { path, file_size: data.byteLength } };
    }

    /** A stored chunk as the model has it, with the ops of its object, which the checks need. */
    withOps({ storage_ref: reference, ...chunk }: Document): Document {
        const path = (reference as Chunk['storage_ref'])?.path ?? '';
        const data = this.#unreported.get(path);
        if (!data) return chunk;
        this.#unreported.delete(path);
        const { BSON } = this.#checkout.driver;
        return { ...chunk, is_object: true, ...BSON.deserialize(data, EXACT_TYPES) };
    }
}

export async function* objectCosts({ db, journal, objects }: Installation): Steps {
    yield;
    const { puts, gets, deletes, bytes } = objects.costs;
    const collections = puts ? await db.listCollections({}, { nameOnly: true }).toArray() : [];
    let offloaded = 0;
    for (const { name } of collections.filter(({ name }) => name.startsWith('bucket_data_'))) {
        const chunks = db.collection(name).find<Chunk>({ storage_ref: { $exists: true } });
        for (const { size } of await chunks.toArray()) offloaded += size;
    }
    journal.row(puts, gets, deletes, bytes, offloaded);
}
