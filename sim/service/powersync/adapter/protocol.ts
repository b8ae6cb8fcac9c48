// The JSON lines that pass between bucketsim and the adapter. They carry the service port, whose
// jobs, arguments and rows are listed in sim/service/port.h. sim/service/powersync/protocol.h has
// the rules.

/** A BSON document, in hexadecimal. */
export type Hex = string;

/** One entry of the scenario's source log. A key is the document `{_id: KEY}`. */
export type SourceEntry =
    | { kind: 'marker' }
    | { kind: 'truncate'; table: string; ends_transaction: boolean }
    | { kind: 'delete'; table: string; ends_transaction: boolean; key: Hex }
    | {
          kind: 'insert' | 'update';
          table: string;
          ends_transaction: boolean;
          key: Hex;
          old_key?: Hex;
          row: Hex;
      };

export type Request =
    | { op: 'open'; checkout: string; uri: string; storage: string; source: string; keep: boolean }
    | { op: 'reset' }
    | { op: 'set'; knob: string; value: number }
    | { op: 'append'; entry: SourceEntry }
    | { op: 'start'; id: number; job: string; name?: string; arguments: Hex }
    | { op: 'step'; id: number; timed?: boolean }
    | { op: 'end'; id: number; killed: boolean };

export interface Bucket {
    name: string;
    stream: bigint;
    definition: bigint;
}

/**
 * What a client sends when it connects. The token and the parameters are the text of JSON objects.
 */
export interface ClientRequest {
    token?: string;
    parameters?: string;
    client_id?: string;
    skips_defaults?: boolean;
    /** A priority below 0 is the stream's own. */
    subscriptions: { stream: string; parameters?: string; priority: bigint }[];
    buckets: { name: string; after: bigint }[];
}

export interface HandMadeOp {
    op: bigint;
    kind: 'PUT' | 'REMOVE' | 'MOVE' | 'CLEAR';
    table?: string;
    id?: string;
    key?: unknown;
    data?: string;
    checksum?: bigint;
}

export interface JobArguments {
    'flush': { changes?: bigint };
    'commit': { changes?: bigint };
    'snapshot': { table?: string };
    'deploy': { yaml: string; full?: boolean; hold?: boolean; from_beginning?: boolean };
    'cleanup': object;
    'lose-position': object;
    'crash': object;
    'compact': { mode?: string; bucket?: Bucket; max_op?: bigint };
    'chunk': { bucket: Bucket; target?: bigint; ops: HandMadeOp[] };
    'read': { buckets: (Bucket & { after?: bigint })[]; until: bigint };
    'read-call': JobArguments['read'];
    'checksum': { bucket: Bucket; after?: bigint; until: bigint; cached?: boolean | bigint };
    'sync': ClientRequest;
    'client-buckets': ClientRequest;
    'write-checkpoint': { user: string; number?: bigint };
    'checkpoint-mode': { event?: string };
    'queue-checkpoint': {
        user: string;
        n: bigint;
        event_id?: string;
        requested_at?: bigint;
        to?: string;
    };
    'custom-checkpoint': { user: string };
    'watch': { user: string };
    'object-costs': object;
}

export type JobName = keyof JobArguments;

export type Activity =
    | 'replicate'
    | 'snapshot'
    | 'compact'
    | 'sync'
    | 'deploy'
    | 'cleanup'
    | 'write-checkpoint'
    | 'hand-made'
    | 'query';

/** Who takes a step. */
export interface Actor {
    activity: Activity;
    name?: string;
    serial: number;
    steps: number;
    max_op?: bigint;
}

export interface Write {
    kind: 'insert' | 'replace' | 'delete';
    collection: string;
    document: Hex;
}

export interface ReadOp {
    id: bigint;
    kind: string;
    checksum: bigint;
    table?: string;
    row_id?: string;
    subkey?: string;
    data?: string;
}

/** One bucket's part in one call of the read path. */
export interface BucketRead {
    bucket: string;
    after: bigint;
    next_after: bigint;
    ops: ReadOp[];
}

/** The served config and the source position of the checkpoint that a line belongs to. */
export interface LineOrigin {
    stream: number;
    config: string;
    position: number;
}

export type Event =
    | ({ event: 'begin' } & Actor)
    | { event: 'end'; finished: boolean }
    | { event: 'apply'; writes: Write[] }
    | { event: 'create' | 'drop'; collection: string }
    | { event: 'marker' }
    | { event: 'row'; values: Hex }
    | ({ event: 'line'; text: string } & LineOrigin)
    | {
          event: 'commit';
          stream: number;
          position: number;
          cursor: number;
          published: boolean;
          is_served: boolean;
      }
    | {
          event: 'sum';
          stream: bigint;
          bucket: string;
          after: bigint;
          until: bigint;
          checksum: number;
          full: boolean;
      }
    | { event: 'request-stored'; user: string; number: bigint; head: number }
    | { event: 'read'; stream: number; until: bigint; buckets: BucketRead[]; more: boolean }
    | { event: 'job-started' | 'change-saved'; stream: number; position: number }
    | {
          event: 'fired';
          stream: number;
          name: string;
          id: number;
          position: number;
          change: string;
          table: string;
          key: Hex;
          row?: Hex;
      }
    | {
          event: 'custom-queued' | 'custom-read';
          stream: number;
          id: number;
          user: string;
          number: bigint;
      };

export type Progress = 'made' | 'done' | 'waits' | 'stalled';

export type FailureKind =
    | 'refused' // The service said no, as it may. The code is the scenario's `error=`.
    | 'input' // The scenario is at fault.
    | 'lacks' // The scenario needs a capability, named by the code, that this service does not have.
    | 'environment' // The checkout or the server is not fit for use.
    | 'threw'; // The service threw an error that it should not have.

/** The processor time is that of this process and of MongoDB together. */
export interface Spent {
    elapsed_us: number;
    processor_us?: number;
}

export interface Reply {
    spent?: Spent;
    events?: Event[];
    progress?: Progress;
    capabilities?: string[];
    knobs?: string[];
    /** The model's faults that this checkout has, beyond the `live` ones. */
    faults?: string[];
    failure?: { kind: FailureKind; code: string; message: string };
}

export class Failure extends Error {
    readonly kind: FailureKind;
    readonly code: string;

    constructor(kind: FailureKind, code: string, message: string) {
        super(message);
        this.kind = kind;
        this.code = code;
    }
}

export function messageOf(error: unknown): string {
    return error instanceof Error ? error.message : String(error);
}

/** A reply as one line. A bigint is written as the number that it is. */
export function lineOf(reply: Reply): string {
    const json = JSON as JSON & { rawJSON(text: string): unknown };
    const exact = (_: string, value: unknown) =>
        typeof value === 'bigint' ? json.rawJSON(String(value)) : value;
    return `${JSON.stringify(reply, exact)}\n`;
}
