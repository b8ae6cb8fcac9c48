// The service wakes its connections when a checkpoint is written. Here a connection learns of one
// only in a step of its own, so this takes the place of that signal.
import type { Source } from './source.ts';
import type { Checkpoint, Storage } from './upstream.ts';
import { overlay } from './wrap.ts';

export class CheckpointFeed {
    /** The last that was handed over. */
    last: Checkpoint | undefined;
    /** Storage whose `watchCheckpointChanges` listens to this feed. */
    readonly storage: Storage;
    readonly #source: Source;
    #listener: ((next: IteratorResult<Checkpoint>) => void) | undefined;
    #early: IteratorResult<Checkpoint> | undefined;

    constructor(storage: Storage, source: Source) {
        this.#source = source;
        this.storage = overlay(storage, {
            sharedIter: { [Symbol.asyncIterator]: () => this.#iterator() },
        });
    }

    #iterator(): AsyncIterableIterator<Checkpoint> {
        const iterator: AsyncIterableIterator<Checkpoint> = {
            [Symbol.asyncIterator]: () => iterator,
            next: () =>
                new Promise((resolve) => {
                    if (this.#early) resolve(this.#early);
                    else this.#listener = resolve;
                    this.#early = undefined;
                }),
        };
        return iterator;
    }

    get isAwaited(): boolean {
        return this.#listener !== undefined;
    }

    positionOf({ lsn }: Checkpoint): number {
        return lsn === null ? 0 : this.#source.positionOfLsn(lsn);
    }

    /**
     * A newer checkpoint; undefined if there is none; null if the config has none to serve any
     * more.
     */
    async news(): Promise<Checkpoint | null | undefined> {
        const newest = await this.storage.getCheckpointInternal();
        const last = this.last;
        if (!last) return newest ?? undefined;
        return newest?.checkpoint === last.checkpoint &&
            this.positionOf(newest) === this.positionOf(last)
            ? undefined
            : newest;
    }

    /** Null ends the watch. */
    handOver(checkpoint: Checkpoint | null): void {
        const next: IteratorResult<Checkpoint> = checkpoint
            ? { value: checkpoint }
            : { done: true, value: undefined };
        this.last = checkpoint ?? this.last;
        if (this.#listener) this.#listener(next);
        else this.#early = next;
        this.#listener = undefined;
    }
}
