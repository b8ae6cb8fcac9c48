// Stands between the real change stream and the replication loop, and decides where a batch ends.
// The loop commits at each of its own markers, and writes those whenever it likes. So the feed
// keeps them all back, and ends a batch with one only when the scenario says `commit`.
import type { Driver } from './mongodb.ts';
import { type Source, timeOfLsn } from './source.ts';
import type { ChangeBatch, ChangeEvent, ChangeStream, Checkout } from './upstream.ts';

interface Received {
    bytes: Buffer;
    event: ChangeEvent;
    time: bigint;
}

export class ChangeFeed {
    /** The position up to which the loop has been given the log. */
    cursor: number;
    readonly #checkout: Checkout;
    readonly #source: Source;
    readonly #loop: ChangeStream;
    readonly #batches: AsyncIterator<ChangeBatch>;
    #waiting: Received[] = [];
    #resumeToken: unknown;

    constructor(
        checkout: Checkout,
        source: Source,
        loop: ChangeStream,
        batches: AsyncIterator<ChangeBatch>,
        lsn: string,
    ) {
        this.#checkout = checkout;
        this.#source = source;
        this.#loop = loop;
        this.#batches = batches;
        this.cursor = source.positionOfLsn(lsn);
        this.#resumeToken = loop.checkpointImplementation.parseResumePosition(lsn).resumeAfter;
    }

    /** The changes up to a position, and then a marker. */
    async nextBatch(until: number, commits: boolean): Promise<ChangeBatch> {
        const markerTime = commits
            ? timeOfLsn(await this.#loop.createBatchCheckpoint())
            : await this.#source.writeMarker();
        const marker = await this.#receiveUntil(markerTime);

        this.cursor = this.#source.positionAfter(Math.max(until, this.cursor), 0);
        const nextEntryTime = this.#source.timeOf(this.cursor + 1);
        const end = nextEntryTime === undefined ? markerTime : nextEntryTime - 1n;
        const passed = this.#waiting.filter(({ time }) => time <= end);
        this.#waiting = this.#waiting.slice(passed.length);
        this.#resumeToken = passed.at(-1)?.event._id ?? this.#resumeToken;

        const events = passed
            .filter(({ time }) => this.#standsForChange(time))
            .map(({ bytes }) => bytes);
        events.push(
            end === markerTime ? marker.bytes : this.#movedBack(this.#checkout.driver, marker, end),
        );
        return { events, resumeToken: this.#resumeToken, byteSize: 0 };
    }

    async #receiveUntil(time: bigint): Promise<Received> {
        for (;;) {
            const found = this.#waiting.findLast((received) => received.time === time);
            if (found) return found;
            const batch = await this.#batches.next();
            if (batch.done) throw new Error('the change stream of the source has ended');
            for (const bytes of batch.value.events) {
                const event = this.#checkout.parseChangeDocument(bytes);
                this.#waiting.push({ bytes, event, time: event.clusterTime.toBigInt() });
            }
        }
    }

    #standsForChange(time: bigint): boolean {
        const position = this.#source.positionAt(time);
        return (
            this.#source.timeOf(position) === time &&
            this.#source.entry(position)?.kind !== 'marker'
        );
    }

    /**
     * For a batch that ends before the log does: the marker as if it had been written back then.
     */
    #movedBack(driver: Driver, marker: Received, time: bigint): Buffer {
        const event = driver.BSON.deserialize(marker.bytes);
        return Buffer.from(
            driver.BSON.serialize({
                ...event,
                _id: this.#resumeToken,
                clusterTime: new driver.Timestamp(time),
            }),
        );
    }

    async close(): Promise<void> {
        await this.#batches.return?.();
    }
}
