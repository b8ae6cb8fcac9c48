// The jobs that deploy a config.
import type { Steps } from './gate.ts';
import type { Installation } from './installation.ts';
import { Failure, type JobArguments, messageOf } from './protocol.ts';
import { snapshotAndCommit } from './replicate.ts';
import { CONNECTION_TAG } from './replication-job.ts';
import type { ConfigUpdate } from './upstream.ts';

function lacksVersion4(): Failure {
    return new Failure(
        'lacks',
        'storage-version-4',
        'this checkout knows that format as version 3',
    );
}

function compile({ checkout, knobs, source }: Installation, yaml: string): ConfigUpdate {
    let update: ConfigUpdate;
    try {
        update = checkout.core.updateSyncRulesFromYaml(yaml, {
            validate: true,
            defaultSchema: source.db.databaseName,
        });
    } catch (error) {
        if (messageOf(error).includes('Storage version 4 is not supported')) throw lacksVersion4();
        throw new Failure('refused', 'invalid-config', messageOf(error));
    }
    const { config } = update.config.parsed;
    const storageVersion = config.storageVersion ?? knobs.get('storage_version') ?? 3;
    if (storageVersion < 3)
        throw new Failure(
            'lacks',
            'legacy-storage',
            'the checks cannot read storage before version 3',
        );
    if (!checkout.core.SUPPORTED_STORAGE_VERSIONS.includes(storageVersion)) throw lacksVersion4();
    return { ...update, storageVersion };
}

/** Makes the collections that the config names. No config may reach beyond the scratch database. */
async function prepareSource(
    { checkout, source }: Installation,
    update: ConfigUpdate,
): Promise<void> {
    const { config } = update.config.parsed;
    if (!checkout.hasEventIds && config.eventDescriptors.length > 0)
        throw new Failure('lacks', 'events', 'this checkout does not store the ids of events');
    const patterns = config.getSourceTables();
    if (
        patterns.some(
            ({ schema, connectionTag }) =>
                schema !== source.db.databaseName || connectionTag !== CONNECTION_TAG,
        )
    )
        throw new Failure(
            'lacks',
            'schemas',
            'the source is one MongoDB database, so a config may not name a schema',
        );
    for (const pattern of patterns) if (!pattern.isWildcard) await source.awaitTable(pattern.name);
}

/** Reports the newest config, and gives its replication stream. */
async function noteDeployed(installation: Installation): Promise<number> {
    const configs = (await installation.refreshStreams()).flatMap((stream) =>
        stream.syncConfigContent.map((content) => ({ stream, content })),
    );
    const deploying = configs.find(({ content }) => content.syncConfigState === 'PROCESSING');
    const newest = deploying ?? configs.at(-1);
    if (!newest) throw new Error('no config is replicating after a deploy');
    const { stream, content } = newest;
    // Deploying the active config again changes nothing. It counts as incremental if it could have
    // been.
    const incremental =
        stream.state === 'ACTIVE' && (deploying !== undefined || Boolean(content.compiled_plan));
    const id = new installation.checkout.driver.ObjectId(content.syncConfigId);
    installation.journal.row(stream.replicationStreamId, incremental, id);
    return stream.replicationStreamId;
}

export async function* deploy(
    installation: Installation,
    { yaml, full, hold }: JobArguments['deploy'],
): Steps {
    yield;
    const update = compile(installation, yaml);
    await prepareSource(installation, update);
    if ((await installation.streams()).length === 0) installation.noteSharedCollections();
    if (full)
        await installation.factory.updateSyncRules({ ...update, forceNewReplicationStream: true });
    else await installation.factory.configureSyncRules(update);
    const stream = await noteDeployed(installation);

    yield;
    await installation.jobFrom(stream);
    if (hold) return;
    yield* snapshotAndCommit(installation);
}

export async function* losePosition(installation: Installation): Steps {
    yield;
    const served = await installation.served();
    // An errored stream has no job, so the position that is lost now is its replacement's.
    const lost =
        served?.replicationStream.state === 'ERRORED'
            ? (await installation.streams()).at(-1)
            : served?.replicationStream;
    if (!lost) throw new Failure('refused', 'no-active-config', 'no replication stream is active');
    await installation.factory.restartReplication(lost.replicationStreamId);
    await noteDeployed(installation);
}
