// Starts `bucketsim serve` for a test, and talks to it. Nothing here depends on the app.
import assert from 'node:assert/strict';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { PowerSyncBackendConnector } from '@powersync/node';

export const program = process.env.BUCKETSIM ?? 'bucketsim';

export type Row = Record<string, unknown>;

interface Address {
    url: string;
    control_token: string;
}

interface RunResult {
    ok: boolean;
    results: { rows: Row[] }[];
    failure: { line: number; message: string } | null;
}

/** The server reads a token's claims, and does not check its signature. */
function tokenFor(user: string): string {
    const claims = { sub: user, exp: Math.floor(Date.now() / 1000) + 3600 };
    const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
    return `${encode({ alg: 'none' })}.${encode(claims)}.`;
}

export class Server {
    readonly #child: ChildProcess;
    readonly #address: Address;
    readonly #exit: Promise<{ status: unknown; log: string }>;

    private constructor(child: ChildProcess, address: Address, log: () => string) {
        this.#child = child;
        this.#address = address;
        this.#exit = once(child, 'close').then(([status]: unknown[]) => ({ status, log: log() }));
    }

    static async start(file: string, ...flags: string[]): Promise<Server> {
        const child = spawn(program, ['serve', file, '--port', '0', '--json', ...flags]);
        let log = '';
        child.stderr.setEncoding('utf8').on('data', (text: string) => (log += text));
        await once(child, 'spawn');
        for await (const line of createInterface(child.stdout)) {
            return new Server(child, JSON.parse(line) as Address, () => log);
        }
        throw new Error(`bucketsim did not start: ${log}`);
    }

    /** Runs scenario commands, and gives the rows of the last one. */
    async run(commands: string): Promise<Row[]> {
        const response = await this.#post('/bucketsim/run', this.#address.control_token, commands);
        const { ok, results, failure } = (await response.json()) as RunResult;
        assert.ok(ok, `line ${failure?.line}: ${failure?.message}`);
        return results.at(-1)?.rows ?? [];
    }

    /** Takes the place of the app's own connector, and of the backend behind it. */
    connector(user: string): PowerSyncBackendConnector {
        return {
            fetchCredentials: () =>
                Promise.resolve({ endpoint: this.#address.url, token: tokenFor(user) }),
            uploadData: async (database) => {
                const transaction = await database.getNextCrudTransaction();
                if (!transaction) return;
                const batch = transaction.crud.map(({ op, table, id, opData }) => ({
                    op,
                    table,
                    id,
                    data: opData,
                }));
                const body = JSON.stringify({ batch });
                const response = await this.#post('/bucketsim/upload', tokenFor(user), body);
                if (!response.ok) throw new Error(await response.text());
                await transaction.complete();
            },
        };
    }

    /** Fails if the server broke an invariant while it ran. */
    async stop(): Promise<void> {
        this.#child.kill('SIGINT');
        const { status, log } = await this.#exit;
        assert.equal(status, 130, log);
    }

    #post(path: string, token: string, body: string): Promise<Response> {
        const headers = { authorization: `Bearer ${token}` };
        return fetch(this.#address.url + path, { method: 'POST', headers, body });
    }
}
