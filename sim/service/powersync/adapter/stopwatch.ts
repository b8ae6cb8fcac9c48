// What a step takes, for `sweep --service`. The adapter writes the source before a step and reads
// the oplog after it, so neither is counted.
import type { Client } from './mongodb.ts';
import type { Spent } from './protocol.ts';

/** The sections of `serverStatus` that take the server longest to fill in. */
const LEFT_OUT = { metrics: 0, wiredTiger: 0, tcmalloc: 0, locks: 0, repl: 0, transactions: 0 };

/** MongoDB's processor time so far. Only a server on Linux tells, and only to some users. */
async function serverMicroseconds(client: Client): Promise<number | undefined> {
    const status = await client
        .db('admin')
        .command({ serverStatus: 1, ...LEFT_OUT })
        .catch(() => undefined);
    const usage = status?.extra_info as Record<string, bigint | undefined> | undefined;
    if (usage?.user_time_us === undefined) return undefined;
    return Number(usage.user_time_us) + Number(usage.system_time_us ?? 0);
}

/** Starts the clocks, and gives the function that reads them. */
export async function startStopwatch(client: Client): Promise<() => Promise<Spent>> {
    const serverBefore = await serverMicroseconds(client);
    const usageBefore = process.cpuUsage();
    const began = performance.now();
    return async () => {
        const elapsed_us = Math.round((performance.now() - began) * 1000);
        const { user, system } = process.cpuUsage(usageBefore);
        const server = await serverMicroseconds(client);
        if (server === undefined || serverBefore === undefined) return { elapsed_us };
        return { elapsed_us, processor_us: user + system + server - serverBefore };
    };
}
