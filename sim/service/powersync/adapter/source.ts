// The scenario's source log, written to a real MongoDB database for the service to replicate.
//
// A row is stored as `{_id, position, row}`, with its columns as BSON in `row`. So a column may
// have any name, and an update that changes nothing still reaches the change stream. Each entry of
// the log has one write that stands for it, whose cluster time ties the entry's position to the
// service's LSNs. What MongoDB has no event for (a truncate, a new key, the delete of an unknown
// row) takes further writes before that one, which the replication loop is not shown.
import {
    type Binary,
    type Db,
    type Document,
    type Driver,
    EXACT_TYPES,
    fromHex,
    type Timestamp,
} from './mongodb.ts';
import { Failure, type SourceEntry } from './protocol.ts';

export const MARKERS = '_powersync_checkpoints';

/** MongoDB's limit on a document, less room for what a change event adds to it. */
const ROW_MAX_BYTES = (16 << 20) - (64 << 10);

/** Bounds on the puts that are sent in one command, which is itself a document. */
const RUN_MIN_PUTS = 8;
const RUN_MAX_PUTS = 1000;
const RUN_MAX_BYTES = 4 << 20;

type Put = Extract<SourceEntry, { row: string }>;

/** The entries from `start` on that are one upsert each, into one table, as far as a command holds. */
function runOfPuts(entries: SourceEntry[], start: number): Put[] {
    const run: Put[] = [];
    for (let bytes = 0; run.length < RUN_MAX_PUTS;) {
        const entry = entries[start + run.length];
        if (!entry || !('row' in entry) || entry.old_key) break;
        bytes += entry.key.length + entry.row.length / 2;
        if (bytes > RUN_MAX_BYTES || entry.table !== (run[0] ?? entry).table) break;
        run.push(entry);
    }
    return run;
}

function upsertOf(document: Document): Document {
    return { q: { _id: document._id }, u: document, upsert: true };
}

export class Source {
    readonly db: Db;
    readonly #driver: Driver;
    /** In the order of their birth. */
    #tables: string[] = [];
    /** Tables that a config has named before the log did. */
    #awaited = new Set<string>();
    #log: { entry: SourceEntry; time: bigint }[] = [];
    /** Entries that have come, and are written before the next step. */
    #waiting: SourceEntry[] = [];
    /**
     * Collections are emptied and used again, as making one takes far longer than a scenario's
     * writes.
     */
    readonly #collections = new Set<string>();

    constructor(driver: Driver, db: Db) {
        this.#driver = driver;
        this.db = db;
    }

    get tables(): string[] {
        return [...this.#tables, ...this.#awaited];
    }

    get head(): number {
        return this.#log.length;
    }

    async reset(): Promise<void> {
        for (const table of this.#tables) await this.#deleteAll(table, {});
        this.#tables = [];
        this.#awaited = new Set();
        this.#log = [];
        this.#waiting = [];
    }

    async #addTable(name: string): Promise<void> {
        await this.#create(name);
        this.#awaited.delete(name);
        if (!this.#tables.includes(name)) this.#tables.push(name);
    }

    /** A table that a config names exists from then on. */
    async awaitTable(name: string): Promise<void> {
        await this.#create(name);
        if (!this.#tables.includes(name)) this.#awaited.add(name);
    }

    async #create(name: string): Promise<void> {
        if (this.#collections.has(name)) return;
        if (
            /^$|^\.|^system\.|[$\0]/.test(name) ||
            name === MARKERS ||
            Buffer.byteLength(name) > 150
        )
            throw new Failure(
                'lacks',
                'any-table-name',
                `MongoDB cannot have a collection named ${JSON.stringify(name)}`,
            );
        await this.db.createCollection(name, { writeConcern: { w: 1 } });
        this.#collections.add(name);
    }

    append(entry: SourceEntry): void {
        this.#waiting.push(entry);
    }

    async makeWaitingTables(): Promise<void> {
        for (const entry of this.#waiting)
            if (entry.kind !== 'marker') await this.#addTable(entry.table);
    }

    async writeWaitingEntries(): Promise<void> {
        await this.makeWaitingTables();
        const entries = this.#waiting.splice(0);
        for (let next = 0, entry; (entry = entries[next++]);) {
            const time = await this.#write(entry);
            this.#log.push({ entry, time });
            const run = runOfPuts(entries, next);
            if (run.length < RUN_MIN_PUTS) continue;
            await this.#writeRun(run, time);
            next += run.length;
        }
    }

    /** A reply tells only the time of a command's last write, so the others come from the oplog. */
    async #writeRun(run: Put[], after: bigint): Promise<void> {
        const table = run[0]?.table;
        const updates = run.map((put, i) => upsertOf(this.#stored(put, this.head + 1 + i)));
        await this.#run({ update: table, updates });
        const writes = await this.db.client
            .db('local')
            .collection('oplog.rs')
            .find<{ ts: Timestamp }>(
                {
                    ts: { $gt: new this.#driver.Timestamp(after) },
                    ns: `${this.db.databaseName}.${table}`,
                },
                { projection: { ts: 1 } },
            )
            .toArray();
        for (const [i, entry] of run.entries()) {
            const write = writes[i];
            if (!write || writes.length !== run.length)
                throw new Failure(
                    'environment',
                    'source',
                    `MongoDB's oplog has ${writes.length} entries for ${run.length} source writes`,
                );
            this.#log.push({ entry, time: write.ts.toBigInt() });
        }
    }

    #stored(put: Put, position: number): Document {
        const row = new this.#driver.Binary(Buffer.from(put.row, 'hex'));
        return { ...fromHex(this.#driver, put.key, EXACT_TYPES), position, row };
    }

    async #write(entry: SourceEntry): Promise<bigint> {
        if (entry.kind === 'marker') return this.writeMarker();
        if (entry.kind === 'truncate') {
            const _id = { truncate: true };
            await this.#deleteAll(entry.table, {});
            await this.#put(entry.table, { _id });
            return this.#deleteAll(entry.table, { _id });
        }
        if (entry.kind === 'delete') {
            const key = fromHex(this.#driver, entry.key, EXACT_TYPES);
            await this.#put(entry.table, key);
            return this.#deleteAll(entry.table, key);
        }
        if (entry.row.length / 2 > ROW_MAX_BYTES)
            throw new Failure(
                'lacks',
                'large-rows',
                'MongoDB cannot hold a row of more than 16 MiB',
            );
        if (entry.old_key)
            await this.#deleteAll(entry.table, fromHex(this.#driver, entry.old_key, EXACT_TYPES));
        return this.#put(entry.table, this.#stored(entry, this.head + 1));
    }

    #put(table: string, document: Document): Promise<bigint> {
        return this.#run({ update: table, updates: [upsertOf(document)] });
    }

    #deleteAll(table: string, filter: Document): Promise<bigint> {
        return this.#run({ delete: table, deletes: [{ q: filter, limit: 0 }] });
    }

    /** A marker that asks no replication job for a commit. */
    writeMarker(): Promise<bigint> {
        return this.#run({
            update: MARKERS,
            updates: [{ q: { _id: 'bucketsim' }, u: { $inc: { i: 1 } }, upsert: true }],
        });
    }

    /** A snapshot reads only what is majority-committed, and the log is written without waiting for that. */
    async awaitMajority(): Promise<void> {
        await this.db.command({
            update: MARKERS,
            updates: [{ q: { _id: 'bucketsim' }, u: { $inc: { i: 1 } }, upsert: true }],
            writeConcern: { w: 'majority' },
        });
    }

    async #run(write: Document): Promise<bigint> {
        const reply = await this.db.command({ ...write, writeConcern: { w: 1 } });
        if (reply.writeErrors)
            throw new Failure(
                'environment',
                'source',
                `MongoDB refused a source write: ${JSON.stringify(reply.writeErrors)}`,
            );
        return reply.operationTime.toBigInt();
    }

    /** The key of a stored row, and its columns as BSON. */
    unpack(stored: Uint8Array): { _id: unknown; columns: Uint8Array } {
        const { _id, row } = this.#driver.BSON.deserialize(stored, { useBigInt64: true });
        return { _id, columns: (row as Binary).value() };
    }

    entry(position: number): SourceEntry | undefined {
        return this.#log[position - 1]?.entry;
    }

    wasTruncated(table: string, after: number): boolean {
        return this.#log
            .slice(after)
            .some(({ entry }) => entry.kind === 'truncate' && entry.table === table);
    }

    timeOf(position: number): bigint | undefined {
        return this.#log[position - 1]?.time;
    }

    /** The last entry that had been written by this cluster time, or 0. */
    positionAt(time: bigint): number {
        let [low, high] = [0, this.head];
        while (low < high) {
            const middle = Math.ceil((low + high) / 2);
            if ((this.timeOf(middle) ?? 0n) <= time) low = middle;
            else high = middle - 1;
        }
        return low;
    }

    positionOfLsn(lsn: string): number {
        return this.positionAt(timeOfLsn(lsn));
    }

    /**
     * The LSN of the last entry written by then. The source shares its cluster with storage, whose
     * writes would otherwise put the source's head past a checkpoint that has all of the log.
     */
    roundDown(lsn: string): string {
        const time = this.timeOf(this.positionOfLsn(lsn)) ?? 0n;
        return time.toString(16).padStart(16, '0');
    }

    /** The end of the transaction that holds the last of so many changes after a position. */
    positionAfter(position: number, changes: number): number {
        for (; changes > 0 && position < this.head; position++)
            if (this.entry(position + 1)?.kind !== 'marker') changes--;
        for (
            let entry;
            (entry = this.entry(position)) && entry.kind !== 'marker' && !entry.ends_transaction;
        )
            position++;
        return position;
    }
}

/** An LSN of a MongoDB source begins with its cluster time, in 16 hexadecimal digits. */
export function timeOfLsn(lsn: string): bigint {
    return BigInt(`0x${lsn.slice(0, 16)}`);
}
