// The checks know the source by its positions and time by the scenario's clock. So a few fields of
// the service's documents are put in those terms before they are reported.
import type { Document } from './mongodb.ts';
import type { Objects } from './objects.ts';
import type { Source } from './source.ts';

/** Where a scenario's clock stands. No time passes in a scenario that the real service can run. */
export const SCENARIO_NOW_MS = Date.UTC(2026, 0, 1);

export class Translator {
    /** The real time at which the scenario began. */
    startedMs = 0;
    readonly #source: Source;
    readonly #objects: Objects;

    constructor(source: Source, objects: Objects) {
        this.#source = source;
        this.#objects = objects;
    }

    realTime(scenarioMs: number): Date {
        return new Date(scenarioMs - SCENARIO_NOW_MS + this.startedMs);
    }

    translate(collection: string, document: Document): Document {
        if (collection.startsWith('bucket_data_')) return this.#objects.withOps(document);
        if (collection === 'sync_rules') {
            const configs = (document.sync_configs as Document[]).map((config) =>
                this.#withPositions(config, 'last_checkpoint_lsn', 'no_checkpoint_before'),
            );
            return { ...this.#withPositions(document, 'resume_lsn'), sync_configs: configs };
        }
        if (collection === 'write_checkpoints') {
            const lsns = this.#withPositions(document.lsns as Document, '1');
            return withRequestTime(
                { ...this.#withPositions(document, 'processed_at_lsn'), lsns },
                () => SCENARIO_NOW_MS,
            );
        }
        if (collection.startsWith('custom_'))
            return withRequestTime(document, (realMs) => realMs - this.startedMs + SCENARIO_NOW_MS);
        if (collection.startsWith('source_table_')) return { ...document, schema_name: 'public' };
        return document;
    }

    #withPositions(document: Document, ...fields: string[]): Document {
        const copy = { ...document };
        for (const field of fields) {
            const lsn = copy[field];
            if (typeof lsn !== 'string') continue;
            const position = this.#source.positionOfLsn(lsn);
            copy[field] = `00000000/${position.toString(16).toUpperCase().padStart(8, '0')}`;
        }
        return copy;
    }
}

function withRequestTime(document: Document, translate: (realMs: number) => number): Document {
    const time = document.checkpoint_requested_at;
    return time instanceof Date
        ? { ...document, checkpoint_requested_at: new Date(translate(time.getTime())) }
        : document;
}
