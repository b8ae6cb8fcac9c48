// Run with `npm install && npm test`, with bucketsim on the PATH or named by $BUCKETSIM.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { eventually, startApp } from './app.ts';
import { program } from './bucketsim.ts';

await test('the first sync brings the high priority first', async (t) => {
    const { server, db, connect, expectRows } = await startApp(t);
    // Three steps announce a checkpoint, and three more read, send and complete priority 1.
    await server.run('hold ann steps=6');
    await connect();
    await db.waitForFirstSync({ priority: 1 });
    await expectRows('Home');
    assert.equal(db.currentStatus.hasSynced, false);

    await server.run('release ann');
    await db.waitForFirstSync();
    await expectRows('Home', 'Eggs', 'Milk');
});

await test('a subscription brings its own rows', async (t) => {
    const { db, connect, expectRows } = await startApp(t);
    await connect();
    await db.waitForFirstSync();

    const subscription = await db.syncStream('comments', { todo: 'milk' }).subscribe();
    await subscription.waitForFirstSync();
    await expectRows('Oat', 'Home', 'Eggs', 'Milk');
    assert.equal(db.currentStatus.forStream(subscription)?.subscription.active, true);
    subscription.unsubscribe();
});

for (const checkpointMode of ['legacy', 'requests'] as const) {
    await test(`an upload is acknowledged in ${checkpointMode} mode`, async (t) => {
        const { server, db, connect, expectRows } = await startApp(t);
        await connect({ checkpointMode });
        await db.waitForFirstSync();

        await db.writeTransaction(async (sql) => {
            await sql.execute(`INSERT INTO todos (id, owner, name) VALUES ('tea', 'ann', 'Tea')`);
            await sql.execute(`UPDATE todos SET name = 'Oat milk' WHERE id = 'milk'`);
            await sql.execute(`DELETE FROM todos WHERE id = 'eggs'`);
        });
        // The SDK shows no other change until its write checkpoint has arrived.
        await server.run('patch lists home name=House\ncommit');
        await expectRows('House', 'Oat milk', 'Tea');
    });
}

await test('the app catches up after the service has crashed', async (t) => {
    const { server, connect, expectRows } = await startApp(t);
    await connect();
    await expectRows('Home', 'Eggs', 'Milk');

    await server.run('crash\ndelete todos eggs\ncommit');
    await expectRows('Home', 'Milk');
});

await test('a download survives a compaction, and replays offline', async (t) => {
    const { server, db, recording, connect, expectRows } = await startApp(t);
    await server.run('hold ann steps=6');
    await connect();
    await expectRows('Home');

    // The announced checkpoint has the todos, but compaction now takes their ops away.
    await server.run(`
        delete todos eggs
        patch todos milk name=Cream
        commit
        compact
        release ann`);
    await db.waitForFirstSync();
    await expectRows('Home', 'Cream');

    // The recording ends with the rows that the client had, as expectations.
    await server.stop();
    assert.match(execFileSync(program, ['run', recording], { stdio: 'pipe' }).toString(), /: ok/);
});

await test('an incremental deploy downloads only what is new', async (t) => {
    const { server, db, connect, expectRows } = await startApp(t);
    await connect();
    await expectRows('Home', 'Eggs', 'Milk');

    // The SDK connects again, and is held once it has been told what there is to download.
    await server.run('deploy v2\n> incremental=true\nhold ann steps=3');
    await eventually(() => assert.equal(db.currentStatus.downloadProgress?.totalOperations, 1));
    await server.run('release ann');
    await expectRows('Home', 'Urgent', 'Eggs', 'Milk');
});
