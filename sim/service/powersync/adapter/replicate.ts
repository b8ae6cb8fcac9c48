// The jobs that drive replication by hand: flush, commit and snapshot. Each takes the replication
// streams in turn, oldest first. Paused jobs share the streams' loops, so whichever steps next goes
// on from where the others left off. Any loop may have been stopped while a job was paused.
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import type { JobArguments } from './protocol.ts';
import type { ReplicationJob } from './replication-job.ts';

async function* inEachStream(
    installation: Installation,
    steps: (job: ReplicationJob) => Steps,
): Steps {
    for (let next = 0, job; (job = await installation.jobFrom(next));) {
        yield* steps(job);
        if (job.stopped) continue;
        next = job.stream + 1;
        // A commit may have activated a config.
        const configs = (await installation.streams()).flatMap(
            (stream) => stream.syncConfigContent,
        );
        if (configs.some((config) => config.syncConfigState === 'PROCESSING'))
            await installation.refreshStreams();
    }
}

/** Takes the change stream through the rest of its batch. */
async function* finishBatch(installation: Installation, job: ReplicationJob): Steps {
    const isBusy = () => !job.stopped && job.gate.stop === 'step';
    while (isBusy()) {
        yield;
        if (isBusy()) await installation.drive('replicate', () => job.gate.advance());
        else yield 'overtaken';
    }
}

async function* streamUntil(
    installation: Installation,
    job: ReplicationJob,
    until: number,
    commits: boolean,
): Steps {
    yield* finishBatch(installation, job);
    if (!job.stopped) await installation.drive('replicate', () => job.feed(until, commits));
    yield* finishBatch(installation, job);
}

/** `copied` is told each table's name and rows. */
async function* copyTables(
    installation: Installation,
    job: ReplicationJob,
    only?: string,
    copied?: (table: string, rows: number) => void,
): Steps {
    const { snapshots } = job;
    while (!job.stopped) {
        const stop = snapshots.gate.stop;
        if (stop === 'idle' && !snapshots.hasQueuedTables) break;
        if (stop === 'table' && !snapshots.choose(only)) return;
        if (stop === 'finish' && only !== undefined && !snapshots.hasQueuedTables) return;

        const marksDone =
            stop === 'finish' &&
            !snapshots.hasQueuedTables &&
            !(await job.storage.getStatus()).snapshotDone;
        if (stop === 'step' || marksDone) {
            yield;
            if (!isAt(job, stop)) {
                yield 'overtaken';
                continue;
            }
        }
        await installation.drive('snapshot', () => snapshots.gate.advance());
        for (const [table, rows] of snapshots.copiedRows.splice(0)) copied?.(table, rows);
    }
    job.holdsSnapshots = false;
}

function isAt(job: ReplicationJob, stop: string | undefined): boolean {
    return !job.stopped && job.snapshots.gate.stop === stop;
}

/** Whether a collection that was first met in the change stream still keeps checkpoints back. */
async function owesSnapshot(job: ReplicationJob): Promise<boolean> {
    if (job.stopped || job.holdsSnapshots) return false;
    if (job.snapshots.hasQueuedTables) return true;
    return job.snapshots.gate.stop === 'finish' && !(await job.storage.getStatus()).snapshotDone;
}

async function lastPosition(
    installation: Installation,
    changes: bigint | undefined,
): Promise<number> {
    if (changes === undefined) return installation.source.head;
    const oldest = await installation.jobFrom(0);
    return installation.source.positionAfter(oldest?.cursor ?? 0, Number(changes));
}

export async function* flush(
    installation: Installation,
    { changes }: JobArguments['flush'],
): Steps {
    const until = await lastPosition(installation, changes);
    yield* inEachStream(installation, (job) => streamUntil(installation, job, until, false));
}

export async function* commit(
    installation: Installation,
    { changes }: JobArguments['commit'],
): Steps {
    const until = await lastPosition(installation, changes);
    yield* inEachStream(installation, async function* (job) {
        yield* streamUntil(installation, job, until, true);
        if (!(await owesSnapshot(job))) return;
        yield* copyTables(installation, job);
        yield* streamUntil(installation, job, until, true);
    });
}

export function snapshot(installation: Installation, { table }: JobArguments['snapshot']): Steps {
    const copied = (name: string, rows: number) => installation.journal.row(name, rows);
    return inEachStream(installation, (job) => copyTables(installation, job, table, copied));
}

/** The rest of a deploy, once its tables have been reconciled. */
export async function* snapshotAndCommit(installation: Installation): Steps {
    yield* inEachStream(installation, (job) => copyTables(installation, job));
    yield* commit(installation, {});
}
