// Holds the service's snapshotter between its steps.
import { AsyncLocalStorage } from 'node:async_hooks';

import { Gate } from './gate.ts';
import type { Installation } from './installation.ts';
import { byBytes } from './mongodb.ts';
import type {
    Checkout,
    SnapshotPage,
    SnapshotQuery,
    Snapshotter,
    SourceTable,
    SyncRules,
    TablePattern,
} from './upstream.ts';
import { wrap } from './wrap.ts';

/**
 * Before it begins a table; within one; before it marks the whole snapshot done; with nothing
 * queued.
 */
type Stop = 'table' | 'step' | 'finish' | 'idle';

const running = new AsyncLocalStorage<Snapshots>();

/**
 * The snapshotter asks for the next page of rows before it stores the last, and the two would race.
 * With this, a page is read only when it is awaited. Call it once.
 */
export function holdSnapshotReads({ ChunkedSnapshotQuery: { prototype } }: Checkout): void {
    const nextChunk = Reflect.get(prototype, 'nextChunk');
    prototype.nextChunk = function (this: SnapshotQuery) {
        const snapshots = running.getStore();
        const read = () => nextChunk.call(this);
        let page: PromiseLike<SnapshotPage> | undefined;
        return {
            then: (...next) => (page ??= snapshots?.readPage(this, read) ?? read()).then(...next),
        };
    };
}

export class Snapshots {
    readonly gate = new Gate<Stop>();
    /** The tables that have been copied, and how many rows of each, until a job takes them. */
    readonly copiedRows: [string, number][] = [];
    /** How many snapshots have been marked done. */
    ended = 0;
    readonly #installation: Installation;
    readonly #snapshotter: Snapshotter;
    readonly #copied = new Set<SourceTable>();
    /** A queued table that is to be copied ahead of its turn. */
    #chosen: SourceTable | undefined;
    #progress = { table: '', rows: 0, lastPageWasShort: false, transactions: 0 };

    constructor(installation: Installation, snapshotter: Snapshotter, rules: SyncRules) {
        this.#installation = installation;
        this.#snapshotter = snapshotter;
        this.#settleOrderOfTables(rules);

        wrap(snapshotter, 'replicationLoop', (real) => () => {
            const loop = running.run(this, real);
            this.gate.follow(loop);
            return loop;
        });
        wrap(snapshotter, 'replicateTable', (real) => async (next) => {
            for (let table; table !== next;) {
                await this.gate.hold('table');
                table = this.#chosen ?? next;
                await real(table);
                this.#copied.add(table);
            }
        });
        wrap(snapshotter, 'snapshotTable', (real) => async (writer, table) => {
            snapshotter.snapshotChunkLength =
                installation.knobs.get('snapshot_chunk_rows') ?? snapshotter.snapshotChunkLength;
            this.#progress = {
                table: table.name,
                rows: 0,
                lastPageWasShort: false,
                transactions: 0,
            };
            await real(writer, table);
            this.copiedRows.push([table.name, this.#progress.rows]);
        });
        wrap(snapshotter, 'markSnapshotDone', (real) => async () => {
            await this.gate.hold('finish');
            await real();
            this.ended++;
            await this.gate.hold('idle');
        });
    }

    /**
     * MongoDB lists collections in no fixed order, so a wildcard's are taken by name here. That
     * also keeps the service's own markers out of `FROM "%"`. All tables are first resolved in the
     * order of their birth, which gives their source tables the ids that a scenario expects.
     */
    #settleOrderOfTables(rules: SyncRules): void {
        const { source } = this.#installation;
        const matches = (pattern: TablePattern, name: string) =>
            pattern.isWildcard ? name.startsWith(pattern.tablePrefix) : name === pattern.name;
        const exactly = ({ connectionTag, schema }: TablePattern, name: string) => ({
            connectionTag,
            schema,
            name,
            tablePrefix: name,
            isWildcard: false,
        });

        let resolved: Map<string, SourceTable[]> | undefined;
        wrap(this.#snapshotter, 'resolveQualifiedTableNames', (real) => async (writer, wanted) => {
            if (!resolved) {
                resolved = new Map();
                for (const name of source.tables) {
                    const pattern = rules.getSourceTables().find((each) => matches(each, name));
                    if (pattern) resolved.set(name, await real(writer, exactly(pattern, name)));
                }
            }
            const names = source.tables.filter((name) => matches(wanted, name));
            names.sort(byBytes);
            return names.flatMap((name) => resolved?.get(name) ?? []);
        });
    }

    /**
     * Reading a page is a step and storing it another. The read after a short page belongs to the
     * table's last step.
     */
    async readPage(
        query: SnapshotQuery,
        read: () => PromiseLike<SnapshotPage>,
    ): Promise<SnapshotPage> {
        const { source } = this.#installation;
        const progress = this.#progress;
        const lastKey = query.lastKey;
        await this.gate.hold('step');
        const readAt = source.head;
        await source.awaitMajority();
        const page = await read();
        if (page.docs.length > 0 || !progress.lastPageWasShort) await this.gate.hold('step');

        // An emulated truncate leaves no tombstones, so storing the page would bring its rows back.
        // That is no fault of the service, whose MongoDB source has no truncate.
        if (page.docs.length > 0 && source.wasTruncated(progress.table, readAt)) {
            Object.assign(query, { lastKey, lastCursor: null });
            return this.readPage(query, read);
        }
        progress.rows += page.docs.length;
        progress.lastPageWasShort = page.docs.length < query.batchSize;
        progress.transactions = 0;
        return page;
    }

    /** Each further transaction that a page takes is a step of its own. */
    async beforeTransaction(): Promise<void> {
        if (this.#progress.transactions++ > 0) await this.gate.hold('step');
    }

    get hasQueuedTables(): boolean {
        return this.#snapshotter.queue.size > 0;
    }

    /**
     * Chooses the next table to copy: the first in the queue, or the first of that name. False if
     * there is none.
     */
    choose(name: string | undefined): boolean {
        const queued = [...this.#snapshotter.queue].map(({ table }) => table);
        this.#chosen =
            name === undefined
                ? undefined
                : queued.find((table) => table.name === name && !this.#copied.has(table));
        return name === undefined || this.#chosen !== undefined;
    }
}
