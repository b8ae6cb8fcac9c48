// The app under test: its schema, and a database of Ann's with a server of its own.
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { column, PowerSyncDatabase, Schema, type SyncOptions, Table } from '@powersync/node';
import { type Row, Server } from './bucketsim.ts';

const schema = new Schema({
    comments: new Table({ owner: column.text, todo: column.text, name: column.text }),
    lists: new Table({ owner: column.text, name: column.text }),
    tags: new Table({ name: column.text }),
    todos: new Table({ owner: column.text, name: column.text }),
});

/** Tries an assertion again until it holds, for ten seconds at most. */
export async function eventually(assertion: () => unknown): Promise<void> {
    for (const deadline = Date.now() + 10_000; ; await sleep(10)) {
        try {
            await assertion();
            return;
        } catch (error) {
            if (Date.now() > deadline) throw error;
        }
    }
}

export async function startApp(test: TestContext) {
    const folder = await mkdtemp(join(tmpdir(), 'app-'));
    const recording = join(folder, 'seen.scn');
    const server = await Server.start(join(import.meta.dirname, 'app.scn'), '--record', recording);
    const db = new PowerSyncDatabase({
        schema,
        database: {
            dbFilename: 'app.db',
            dbLocation: folder,
            implementation: { type: 'node:sqlite' },
            readWorkerCount: 1,
        },
    });
    test.after(async () => {
        await db.close();
        await server.stop().finally(() => rm(folder, { recursive: true }));
    });

    async function localRows(): Promise<Row[]> {
        const rows: Row[] = [];
        for (const { name: table } of schema.tables) {
            const found = await db.getAll<Row>(`SELECT * FROM ${table} ORDER BY id`);
            rows.push(...found.map((row) => ({ table, ...row })));
        }
        return rows;
    }

    return {
        server,
        db,
        recording,
        connect: (options: SyncOptions = {}) =>
            db.connect(server.connector('ann'), {
                retryDelayMs: 50,
                crudUploadThrottleMs: 10,
                ...options,
            }),

        /** Waits for rows of these names, which the server's own client `ann` must have too. */
        expectRows: (...names: string[]) =>
            eventually(async () => {
                const rows = await localRows();
                assert.deepEqual(
                    rows.map((row) => row.name),
                    names,
                );
                const shadow = (await server.run('rows ann')).map(({ table, data }) => ({
                    table,
                    ...(JSON.parse(data as string) as Row),
                }));
                assert.deepEqual(rows, shadow);
            }),
    };
}
