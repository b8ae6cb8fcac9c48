// Carries out bucketsim's requests on one installation of the service.
import { chunk } from './chunk.ts';
import { cleanup } from './cleanup.ts';
import { compact } from './compact.ts';
import { deploy, losePosition } from './deploy.ts';
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import { fromHex } from './mongodb.ts';
import { objectCosts } from './objects.ts';
import {
    type Activity,
    type Actor,
    Failure,
    type JobArguments,
    type JobName,
    type Progress,
    type Reply,
    type Request,
} from './protocol.ts';
import { checksum, read, readCall } from './read.ts';
import { commit, flush, snapshot } from './replicate.ts';
import { startStopwatch } from './stopwatch.ts';
import { clientBuckets, sync } from './sync.ts';
import {
    checkpointMode,
    customCheckpoint,
    queueCheckpoint,
    watch,
    writeCheckpoint,
} from './write-checkpoints.ts';

async function* crash(installation: Installation): Steps {
    yield;
    await installation.crash();
}

const JOBS: {
    [Name in JobName]: [(installation: Installation, given: JobArguments[Name]) => Steps, Activity];
} = {
    'flush': [flush, 'replicate'],
    'commit': [commit, 'replicate'],
    'snapshot': [snapshot, 'snapshot'],
    'deploy': [deploy, 'deploy'],
    'cleanup': [cleanup, 'cleanup'],
    'lose-position': [losePosition, 'deploy'],
    'crash': [crash, 'query'],
    'compact': [compact, 'compact'],
    'chunk': [chunk, 'hand-made'],
    'read': [read, 'query'],
    'read-call': [readCall, 'query'],
    'checksum': [checksum, 'query'],
    'sync': [sync, 'sync'],
    'client-buckets': [clientBuckets, 'query'],
    'write-checkpoint': [writeCheckpoint, 'write-checkpoint'],
    'checkpoint-mode': [checkpointMode, 'query'],
    'queue-checkpoint': [queueCheckpoint, 'query'],
    'custom-checkpoint': [customCheckpoint, 'query'],
    'watch': [watch, 'query'],
    'object-costs': [objectCosts, 'query'],
};

/** The memory of these jobs is that of the replication loops, so killing one kills those. */
const REPLICATING = new Set(['flush', 'commit', 'snapshot', 'deploy']);

interface Job {
    name: string;
    steps: Steps;
    actor: Actor;
    /** The default config is deployed as if before the changes that are waiting. */
    precedesChanges: boolean;
}

export class Session {
    readonly installation: Installation;
    readonly #jobs = new Map<number, Job>();

    constructor(installation: Installation) {
        this.installation = installation;
    }

    async reset(): Promise<void> {
        for (const id of this.#jobs.keys()) await this.end(id, true);
        await this.installation.reset();
    }

    start({ id, job, name, arguments: hex }: Extract<Request, { op: 'start' }>): void {
        if (!(job in JOBS))
            throw new Failure('lacks', job, `the real service cannot run the job '${job}'`);
        const given: Partial<JobArguments['compact'] & JobArguments['deploy']> = fromHex(
            this.installation.checkout.driver,
            hex,
            { useBigInt64: true },
        );
        const [begin, activity] = JOBS[job as JobName];
        this.#jobs.set(id, {
            name: job,
            steps: begin(this.installation, given as never),
            actor: { activity, name, serial: id, steps: 0, max_op: given.max_op },
            precedesChanges: given.from_beginning === true,
        });
    }

    async step(id: number, timed: boolean): Promise<Reply> {
        const { client, journal, source } = this.installation;
        const job = this.#jobs.get(id);
        if (!job) return { progress: 'done' };
        await (job.precedesChanges ? source.makeWaitingTables() : source.writeWaitingEntries());

        let progress: Progress = 'done';
        const readStopwatch = timed ? await startStopwatch(client) : undefined;
        journal.beginStep(job.actor);
        try {
            let next = await job.steps.next();
            if (job.actor.steps++ === 0 && !next.done) next = await job.steps.next();
            while (next.value === 'overtaken') {
                next = await job.steps.next();
                if (!next.done) next = await job.steps.next();
            }
            progress = next.done ? 'done' : (next.value ?? 'made');
            return readStopwatch ? { progress, spent: await readStopwatch() } : { progress };
        } finally {
            journal.endStep(progress === 'done');
        }
    }

    async end(id: number, killed: boolean): Promise<void> {
        const job = this.#jobs.get(id);
        this.#jobs.delete(id);
        await job?.steps.return();
        if (job && killed && REPLICATING.has(job.name)) await this.installation.stopReplication();
    }
}
