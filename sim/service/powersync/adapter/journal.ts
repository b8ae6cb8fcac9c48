// All that happens in a step, in order. What the service stores is read back from MongoDB's oplog,
// so no write can pass unseen, and each transaction comes whole. Other events are noted with the
// cluster time at which they happened, which places them among the transactions.
import {
    type Client,
    type Document,
    type Driver,
    EXACT_TYPES,
    type Timestamp,
    toHex,
} from './mongodb.ts';
import { applyDiff } from './oplog-diff.ts';
import type { Activity, Actor, Event, Write } from './protocol.ts';
import type { Translator } from './translate.ts';

interface OplogEntry {
    ts: Timestamp;
    op: string;
    ns: string;
    o: Document & {
        applyOps?: OplogEntry[];
        partialTxn?: boolean;
        create?: string;
        drop?: string;
        diff?: Document;
    };
    o2?: Document;
}

/** It only wakes the service's other processes. */
const UNREPORTED = 'checkpoint_events';

export class Journal {
    readonly #driver: Driver;
    readonly #client: Client;
    readonly #database: string;
    readonly #translator: Translator;

    /**
     * Each collection's documents by key, since the oplog has only the difference that an update
     * made.
     */
    readonly #stored = new Map<string, Map<string, Document>>();
    #readUntil = 0n;
    #notes: { time: bigint; event: Event }[] = [];
    /**
     * Those of the transaction in hand. Of several to one document, only the last has any effect.
     */
    readonly #writes = new Map<string, Write>();
    #actor: Actor = { activity: 'query', serial: 0, steps: 0 };

    constructor(driver: Driver, client: Client, database: string, translator: Translator) {
        this.#driver = driver;
        this.#client = client;
        this.#database = database;
        this.#translator = translator;
    }

    get #now(): bigint {
        return this.#client.topology.clusterTime?.clusterTime.toBigInt() ?? 0n;
    }

    /** Call when storage has been emptied. */
    reset(): void {
        this.#stored.clear();
        this.#notes = [];
        this.#readUntil = this.#now;
    }

    note(event: Event): void {
        this.#notes.push({ time: this.#now, event });
    }

    /** A result of the job. Its integers are all 64 bits wide. */
    row(...values: unknown[]): void {
        const fields = values.map((value, i) => [
            i,
            typeof value === 'number' ? BigInt(value) : (value ?? null),
        ]);
        this.note({
            event: 'row',
            values: toHex(this.#driver, Object.fromEntries(fields) as Document),
        });
    }

    beginStep(actor: Actor): void {
        this.#actor = { ...actor };
        this.note({ event: 'begin', ...actor });
    }

    endStep(finished: boolean): void {
        this.note({ event: 'end', finished });
    }

    /**
     * Puts some work down to another part of the service. The checks take it for a step of its own.
     */
    async as<Result>(activity: Activity, work: () => Promise<Result>): Promise<Result> {
        const outer = this.#actor;
        if (outer.activity === activity) return work();
        this.endStep(false);
        this.beginStep({ ...outer, activity });
        try {
            return await work();
        } finally {
            this.endStep(false);
            this.beginStep(outer);
        }
    }

    /** The events since the last call. */
    async take(): Promise<Event[]> {
        const stored = await this.#readOplog();
        // The sort is stable, so a note follows the write that has its time.
        const all = [...stored, ...this.#notes].sort((a, b) => Number(a.time - b.time));
        this.#notes = [];
        return all.map(({ event }) => event);
    }

    async #readOplog(): Promise<{ time: bigint; event: Event }[]> {
        const [after, until] = [this.#readUntil, this.#now];
        if (until <= after) return [];
        const ours = { $gt: `${this.#database}.`, $lt: `${this.#database}/` };
        const filter = {
            ts: { $gt: new this.#driver.Timestamp(after), $lte: new this.#driver.Timestamp(until) },
            $or: [{ ns: ours }, { 'o.applyOps.ns': ours }],
        };
        const oplog = this.#client.db('local').collection('oplog.rs');
        const entries = await oplog
            .find<Buffer>(filter, { raw: true, batchSize: 100_000 })
            .toArray();
        this.#readUntil = until;
        return entries.flatMap((bytes) => {
            const entry = this.#driver.BSON.deserialize(
                bytes,
                EXACT_TYPES,
            ) as unknown as OplogEntry;
            return this.#eventsOf(entry).map((event) => ({ time: entry.ts.toBigInt(), event }));
        });
    }

    #eventsOf(entry: OplogEntry): Event[] {
        const events: Event[] = [];
        for (const operation of entry.op === 'c' ? (entry.o.applyOps ?? [entry]) : [entry]) {
            const { create, drop } = operation.op === 'c' ? operation.o : {};
            if (create) events.push({ event: 'create', collection: create });
            if (drop) events.push({ event: 'drop', collection: drop });
            if (drop) this.#stored.delete(drop);
            if ('iud'.includes(operation.op)) this.#takeWrite(operation);
        }
        // A large transaction takes several entries, of which all but the last are partial.
        if (this.#writes.size > 0 && !(entry.op === 'c' && entry.o.partialTxn)) {
            events.push({ event: 'apply', writes: [...this.#writes.values()] });
            this.#writes.clear();
        }
        return events;
    }

    #takeWrite({ op, ns, o, o2 }: OplogEntry): void {
        const collection = ns.slice(this.#database.length + 1);
        if (collection === UNREPORTED) return;
        const documents = this.#stored.get(collection) ?? new Map<string, Document>();
        this.#stored.set(collection, documents);
        const key = toHex(this.#driver, { _id: (o2 ?? o)._id });
        const place = `${collection} ${key}`;

        if (op === 'd') {
            documents.delete(key);
            this.#writes.set(`delete ${place}`, { kind: 'delete', collection, document: key });
            this.#writes.delete(place);
            return;
        }
        const diff = op === 'u' && '$v' in o ? o.diff : undefined;
        const document = diff ? (documents.get(key) ?? {}) : o;
        if (diff) applyDiff(document, diff);
        documents.set(key, document);
        const reported = toHex(this.#driver, this.#translator.translate(collection, document));
        const kind = this.#writes.get(place)?.kind ?? (op === 'i' ? 'insert' : 'replace');
        this.#writes.set(place, { kind, collection, document: reported });
    }
}
