// Tells the service's refusals from the errors that it should not have thrown.
import { mismatch } from './checkout.ts';
import { Failure, messageOf, type Reply } from './protocol.ts';

// Some refusals are known by a frame that lies below a deep expression.
Error.stackTraceLimit = 50;

/** The scenario's code for each refusal, which is known by the error's class or words. */
const REFUSALS: [RegExp, string][] = [
    [/^CheckpointChecksumInvalidatedError:/, 'checkpoint-invalidated'],
    [/Too many buckets/, 'too-many-buckets'],
    [
        /Too many parameter query results|Attempted to fetch \d+ lookups at once/,
        'too-many-lookup-results',
    ],
    // Lookups that were made at once have overdrawn the limit, and the next asks MongoDB for no
    // rows.
    [
        /evaluating parameter queries[^]*(limit must be positive|argument to \$limit)/,
        'too-many-lookup-results',
    ],
    // An expression threw while the client's buckets were being worked out.
    [
        /^.*\n.*(sync-rules|lossless-json|jsonbig|JSON\.parse)[^]*(getBucketParameterQuerier|queryDynamicBucketDescriptions)/,
        'request-failed',
    ],
    [/requires an eventName/, 'event-name-required'],
    [/require an event definition id/, 'event-id-required'],
    [
        /Unknown custom checkpoint event definition[^]*validateCustomCheckpointEventId/,
        'unknown-event-id',
    ],
    [/Unknown custom checkpoint event definition/, 'unknown-event'],
];

const SERVER_IS_GONE = /^Mongo(Network|ServerSelection|TopologyClosed|PoolCleared)/;

const ADAPTER_FOLDER = new URL('.', import.meta.url).href;

function placeOf(frames: string[]): string {
    return frames[0]?.trim().replace(/file:\S*\/(?=[^/]+\/[^/]+$)/, '') ?? '';
}

export function failureOf(error: unknown): NonNullable<Reply['failure']> {
    const message = messageOf(error);
    if (error instanceof Failure) return { kind: error.kind, code: error.code, message };
    if (!(error instanceof Error)) return { kind: 'threw', code: 'unknown', message };

    const code = error.constructor.name;
    if (SERVER_IS_GONE.test(code))
        return { kind: 'environment', code, message: `MongoDB: ${message}` };
    const frames = (error.stack ?? '').split('\n').filter((line) => line.startsWith('    at '));
    // The service's objects have more members than can be looked for when it is loaded.
    if (error instanceof TypeError && frames[0]?.includes(ADAPTER_FOLDER))
        return failureOf(
            mismatch(
                `bucketsim's adapter does not fit this version of powersync-service: ${message}, ${placeOf(frames)}`,
            ),
        );
    const refusal = REFUSALS.find(([pattern]) =>
        pattern.test([`${code}: ${message}`, ...frames].join('\n')),
    );
    if (refusal) return { kind: 'refused', code: refusal[1], message };
    const place = placeOf(frames);
    return { kind: 'threw', code, message: `${code}: ${message}${place ? `, ${place}` : ''}` };
}
