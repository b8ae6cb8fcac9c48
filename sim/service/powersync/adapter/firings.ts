// Reports the events that the service fires, and turns one of them into custom checkpoints. The
// service has no public handler for that, so this is the one that bucketsim's manual describes.
import type { Journal } from './journal.ts';
import { type Driver, toHex } from './mongodb.ts';
import type { CustomCheckpoint, FiredEvent, RowChange, Writer } from './upstream.ts';

function textOf(value: unknown): string | undefined {
    return typeof value === 'string' || typeof value === 'bigint' || typeof value === 'number'
        ? String(value)
        : undefined;
}

/** Ids are hexadecimal. 0 stands for none, or one that is malformed. */
function idOf(id: string | undefined): number {
    return id !== undefined && /^[0-9a-f]{1,12}$/.test(id) ? parseInt(id, 16) : 0;
}

export class Firings {
    /** The event that writes custom checkpoints. Null in managed mode. */
    checkpointEvent: string | null = null;
    /** What a writer is saving. An event does not carry the row's key or position. */
    saving: { stream: number; position: number; change: RowChange } | undefined;
    /** That row's columns, as BSON. */
    columns: Uint8Array = new Uint8Array();
    readonly #driver: Driver;
    readonly #journal: Journal;

    constructor(driver: Driver, journal: Journal) {
        this.#driver = driver;
        this.#journal = journal;
    }

    handle({ batch, table, data, event, event_id }: FiredEvent): void {
        if (!this.saving)
            throw new Error(`event ${event.name} was fired while no row was being saved`);
        const { stream, position, change } = this.saving;
        this.#journal.note({
            event: 'fired',
            stream,
            name: event.name,
            id: idOf(event_id),
            position,
            change: data.op,
            table: table.name,
            key: toHex(this.#driver, { _id: change.afterReplicaId ?? change.beforeReplicaId }),
            row: data.after ? Buffer.from(this.columns).toString('hex') : undefined,
        });
        if (event.name !== this.checkpointEvent || !data.after) return;

        const payload =
            event.evaluateRowWithErrors({ sourceTable: table.ref, record: data.after }).result
                ?.data ?? {};
        const [user, client, digits] = [payload.user_id, payload.client_id, payload.checkpoint].map(
            textOf,
        );
        if (user === undefined || digits === undefined || !/^-?[0-9]+$/.test(digits)) return;
        const checkpoint = BigInt(digits);
        if (BigInt.asIntN(64, checkpoint) !== checkpoint) return;
        this.queue(stream, batch, {
            user_id: client === undefined ? user : `${user}/${client}`,
            checkpoint,
            event_id,
        });
    }

    queue(stream: number, writer: Writer, custom: CustomCheckpoint): void {
        writer.addCustomWriteCheckpoint(custom);
        const { user_id: user, checkpoint: number, event_id } = custom;
        this.#journal.note({ event: 'custom-queued', stream, id: idOf(event_id), user, number });
    }
}
