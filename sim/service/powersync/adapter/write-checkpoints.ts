// The jobs for write checkpoints, managed and custom.
import { CheckpointFeed } from './checkpoint-feed.ts';
import { inSteps, type Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import { Failure, type JobArguments } from './protocol.ts';
import type { Checkpoint, DeployedConfig, SourceHead } from './upstream.ts';

function noteCustomRead({ journal }: Installation, user: string, number: bigint): void {
    journal.note({ event: 'custom-read', stream: 0, id: 0, user, number });
}

async function servedOrRefused(installation: Installation): Promise<DeployedConfig> {
    const served = await installation.served();
    if (!served) throw new Failure('refused', 'no-active-config', 'no sync config is active yet');
    return served;
}

/** Its record is one step, and its marker the next. */
export function writeCheckpoint(
    installation: Installation,
    { user, number }: JobArguments['write-checkpoint'],
): Steps {
    const { checkout, client, journal, source } = installation;
    return inSteps(async (nextStep) => {
        await nextStep();
        if (installation.firings.checkpointEvent !== null)
            throw new Failure(
                'refused',
                'wrong-mode',
                'a managed write checkpoint cannot be requested in custom mode',
            );
        await servedOrRefused(installation);
        const real = checkout.createCheckpointImplementation(false, {
            client,
            db: source.db,
            logger: checkout.logger,
        });
        const held: SourceHead = {
            createReplicationHead: (record) =>
                real.createReplicationHead(async (lsn) => {
                    const recorded = await record(source.roundDown(lsn));
                    const stored = recorded.response.writeCheckpoints.get(user) ?? 0n;
                    journal.note({
                        event: 'request-stored',
                        user,
                        number: stored,
                        head: source.positionOfLsn(lsn),
                    });
                    await nextStep();
                    return recorded;
                }),
        };
        const requests = new checkout.core.WriteCheckpointBatcher(
            () => held,
            () => installation.factory,
        );
        await requests.enqueue(user, number);
        source.append({ kind: 'marker' });
        journal.note({ event: 'marker' });
    });
}

export async function* checkpointMode(
    installation: Installation,
    { event }: JobArguments['checkpoint-mode'],
): Steps {
    yield;
    const earlier = installation.firings.checkpointEvent;
    installation.firings.checkpointEvent = event ?? null;
    try {
        await installation.served();
    } catch (error) {
        installation.firings.checkpointEvent = earlier;
        throw error;
    }
}

export async function* queueCheckpoint(
    installation: Installation,
    request: JobArguments['queue-checkpoint'],
): Steps {
    yield;
    const stream = (await installation.streams()).at(request.to === 'served' ? 0 : -1);
    const job = stream && (await installation.jobFrom(stream.replicationStreamId));
    if (!job?.writer) throw new Failure('refused', 'no-active-config', 'no config is replicating');
    installation.firings.queue(job.stream, job.writer, {
        user_id: request.user,
        checkpoint: request.n,
        event_id: request.event_id,
        checkpoint_requested_at:
            request.requested_at === undefined
                ? undefined
                : installation.translator.realTime(Number(request.requested_at)),
    });
}

export async function* customCheckpoint(
    installation: Installation,
    { user }: JobArguments['custom-checkpoint'],
): Steps {
    yield;
    if (installation.firings.checkpointEvent === null)
        throw new Failure(
            'refused',
            'wrong-mode',
            'a custom checkpoint cannot be read in managed mode',
        );
    const { storage } = await servedOrRefused(installation);
    const value = await storage.lastWriteCheckpoint({
        user_id: user,
        syncConfig: installation.rulesOf(storage),
    });
    if (value !== null) noteCustomRead(installation, user, value);
    installation.journal.row(value);
}

/**
 * Each step looks for a newer checkpoint, and gives the value held and whether the watch has ended.
 */
export async function* watch(installation: Installation, { user }: JobArguments['watch']): Steps {
    const { firings, journal, source } = installation;
    yield;
    let served;
    while (!(served = await installation.served())) {
        journal.row(null, false);
        yield 'waits';
    }
    const feed = new CheckpointFeed(served.storage, source);
    const options = {
        user_id: user,
        syncConfig: installation.rulesOf(served.storage),
        signal: new AbortController().signal,
    };
    const updates = feed.storage.watchCheckpointChanges(options)[Symbol.asyncIterator]();
    for (let held: bigint | null = null, ended = false; ; yield 'waits') {
        const news: Checkpoint | null | undefined = ended ? undefined : await feed.news();
        if (news !== undefined) {
            feed.handOver(news);
            const update = await updates.next();
            const value: bigint | null = update.done ? held : update.value.writeCheckpoint;
            if (value !== null && value !== held && firings.checkpointEvent !== null)
                noteCustomRead(installation, user, value);
            [held, ended] = [value, update.done === true];
        }
        journal.row(held, ended);
    }
}
