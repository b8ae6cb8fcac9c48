// The part of MongoDB's Node driver that the adapter uses. The driver itself is the checkout's.

export type Document = Record<string, unknown>;

export interface ObjectId {
    toHexString(): string;
}

export interface Timestamp {
    toBigInt(): bigint;
}

export interface Binary {
    value(): Uint8Array;
}

export interface Session {
    withTransaction(work: () => Promise<void>): Promise<void>;
}

export interface Collection {
    find<T>(filter: Document, options?: Document): { toArray(): Promise<T[]> };
    findOne<T>(filter: Document, options?: Document): Promise<T | null>;
    insertOne(document: Document, options?: Document): Promise<unknown>;
    updateOne(
        filter: Document,
        update: Document | Document[],
        options?: Document,
    ): Promise<unknown>;
    deleteMany(filter: Document, options?: Document): Promise<unknown>;
    drop(options?: Document): Promise<unknown>;
}

export interface Db {
    readonly databaseName: string;
    readonly client: Client;
    collection(name: string): Collection;
    command(command: Document): Promise<Document & { operationTime: Timestamp }>;
    createCollection(name: string, options?: Document): Promise<unknown>;
    listCollections(
        filter: Document,
        options: { nameOnly: true },
    ): { toArray(): Promise<{ name: string }[]> };
    dropDatabase(): Promise<unknown>;
}

export interface Client {
    db(name: string): Db;
    connect(): Promise<unknown>;
    close(): Promise<void>;
    withSession(work: (session: Session) => Promise<void>): Promise<void>;
    /** The newest cluster time in any reply. */
    topology: { clusterTime?: { clusterTime: Timestamp } };
}

export interface Driver {
    MongoClient: new (uri: string, options: Document) => Client;
    Collection: { prototype: Record<string, (...parameters: unknown[]) => Promise<unknown>> };
    ObjectId: new (hex: string) => ObjectId;
    Timestamp: new (value: bigint) => Timestamp;
    Binary: new (bytes: Uint8Array) => Binary;
    BSON: {
        serialize(document: Document): Buffer;
        deserialize(bytes: Uint8Array, options?: Document): Document;
    };
}

/** With these, a document is serialized again with the very types that it had. */
export const EXACT_TYPES = { promoteValues: false, promoteLongs: false, bsonRegExp: true };

export function toHex(driver: Driver, document: Document): string {
    return Buffer.from(driver.BSON.serialize(document)).toString('hex');
}

export function fromHex(driver: Driver, hex: string, options: Document): Document {
    return driver.BSON.deserialize(Buffer.from(hex, 'hex'), options);
}

/** MongoDB's order of strings. */
export function byBytes(a: string, b: string): number {
    return Buffer.compare(Buffer.from(a), Buffer.from(b));
}
