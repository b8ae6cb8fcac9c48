// How the adapter decides who goes next. The service's code runs as it is, and is held at a gate
// between two steps. Work that is killed is simply never let through, which is all that a crash is
// to storage. No gate lies inside a MongoDB transaction, so held work holds no lock.

/**
 * A job. It yields just before each step, and so ends with its last. It may yield how the step
 * before went. If it finds that the work of a step was done or stopped while it was paused, it
 * yields 'overtaken', which is no pause: the step goes to its next piece of work.
 */
export type Steps = AsyncGenerator<'waits' | 'stalled' | 'overtaken' | void, void>;

export class Gate<Stop extends string> {
    /** Where the work is held. It is undefined while the work runs, and once it has ended. */
    stop: Stop | undefined;
    #release: (() => void) | undefined;
    #arrival = Gate.#newArrival();

    static #newArrival(): PromiseWithResolvers<void> {
        const arrival = Promise.withResolvers<void>();
        arrival.promise.catch(() => undefined); // Work that has been killed may fail with nobody waiting.
        return arrival;
    }

    /** Called by the work. */
    hold(stop: Stop): Promise<void> {
        this.stop = stop;
        this.#arrival.resolve();
        return new Promise((resolve) => (this.#release = resolve));
    }

    /** Lets `arrived` and `advance` return when this work ends, and throw what it throws. */
    follow(work: Promise<unknown>): void {
        work.then(
            () => this.#arrival.resolve(),
            (error: unknown) => this.#arrival.reject(error),
        );
    }

    arrived(): Promise<void> {
        return this.#arrival.promise;
    }

    /** Lets the work run until it is held again, or ends. */
    advance(): Promise<void> {
        this.#arrival = Gate.#newArrival();
        this.stop = undefined;
        this.#release?.();
        return this.arrived();
    }
}

/** Makes a job of work that calls `nextStep` before each of its steps. */
export async function* inSteps(work: (nextStep: () => Promise<void>) => Promise<unknown>): Steps {
    const gate = new Gate<'step'>();
    gate.follow(work(() => gate.hold('step')));
    await gate.arrived();
    while (gate.stop) {
        yield;
        await gate.advance();
    }
}
