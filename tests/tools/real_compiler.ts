// usage: node tests/tools/real_compiler.ts CHECKOUT
// Reads JSON lines that hold a `scenario`, and adds what PowerSync's own compiler makes of each: see
// tests/support/agreement.h. It knows only the commands that the query grammar writes. CHECKOUT is a
// built checkout of powersync-service. No database and no network is used.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

type Value = null | bigint | number | string;
type Row = Record<string, Value>;
type Json = Record<string, unknown>;

interface Case {
  config: string;
  rows: Map<string, { table: string; row: Row }>;
  token: Json;
  parameters: Json;
  subscriptions: Record<string, { parameters: Json; priorityOverride: null; opaque_id: number }[]>;
}

interface Result {
  accepted: boolean;
  error?: string;
  mapping?: [name: string, id: string][];
  ops?: [bucket: string, table: string, id: string, data: string][];
  client_buckets?: [name: string, priority: number][];
}

// The parts of PowerSync's objects that this script touches.
type BucketSource = { uniqueName: string };
type LookupSource = { sourceId: { lookupName: string; queryId: string } };
type Lookup = { serializedRepresentation: string };
type Bucket = { bucket: string; priority: number };

async function load(name: string) {
  const path = resolve(process.argv[2] ?? '', 'packages', name, 'dist/index.js');
  if (existsSync(path)) return import(pathToFileURL(path).href);
  console.error(`${path} is missing: name a built checkout of powersync-service`);
  process.exit(2);
}

const rules = await load('sync-rules');
const { JSONBig } = await load('jsonbig');

function asColumn(value: unknown): Value {
  if (typeof value == 'boolean') return value ? 1n : 0n;
  return typeof value == 'object' && value != null ? JSONBig.stringify(value) : (value as Value);
}

function parseScenario(scenario: string): Case {
  const [, config, commands] = scenario.split(/^config c <<YAML\n|^YAML\n/m);
  const parsed: Case = { config, rows: new Map(), token: {}, parameters: {}, subscriptions: {} };
  for (const [, table, key, json] of commands.matchAll(/^put (\S+) (\S+) (.*)$/gm)) {
    const columns = Object.entries(JSONBig.parse(json));
    const row = Object.fromEntries(columns.map(([name, value]) => [name, asColumn(value)]));
    parsed.rows.set(`${table} ${key}`, { table, row });
  }
  for (const [, token, parameters] of commands.matchAll(/^client c auth=(.*) parameters=(.*)$/gm)) {
    parsed.token = JSON.parse(token);
    parsed.parameters = JSON.parse(parameters);
  }
  for (const [, stream, json] of commands.matchAll(/^subscribe c (\S+) (.*)$/gm)) {
    parsed.subscriptions[stream] = [{ parameters: JSON.parse(json), priorityOverride: null, opaque_id: 0 }];
  }
  return parsed;
}

// Storage numbers an edition 3 config's definitions in compiled order, and others by name.
function numberNames(names: string[], inCompiledOrder: boolean): Map<string, string> {
  const ordered = inCompiledOrder ? names : names.toSorted();
  return new Map(ordered.map((name, index) => [name, (index + 1).toString(16)]));
}

function lookupName({ sourceId }: LookupSource): string {
  return `${sourceId.lookupName}#${sourceId.queryId}`;
}

// An edition 2 filter that fails on a row throws, where the other editions report an error and go on.
// bucketsim always goes on, so a throw counts as no result.
function resultsOf(evaluateRow: () => { results: any[] }): any[] {
  try {
    return evaluateRow().results;
  } catch {
    return [];
  }
}

async function clientBuckets(hydrated: any, input: Case, index: Map<string, Row[]>): Promise<Bucket[]> {
  try {
    const { querier } = hydrated.getBucketParameterQuerier({
      globalParameters: new rules.RequestParameters(new rules.BaseJwtPayload(input.token), input.parameters),
      hasDefaultStreams: true,
      streams: input.subscriptions
    });
    const getParameterSets = async (lookups: Lookup[]) =>
      lookups.map((lookup) => ({ lookup, rows: index.get(lookup.serializedRepresentation) ?? [] }));
    return [...querier.staticBuckets, ...(await querier.queryDynamicBucketDescriptions({ getParameterSets }))];
  } catch {
    return [{ bucket: 'request-failed', priority: 0 }];
  }
}

// Throws if the service could not deploy the config, or could not start to replicate with it.
function compile(yaml: string) {
  const { config, errors } = rules.SqlSyncRules.fromYaml(yaml, { defaultSchema: 'public', throwOnError: false });
  const fatal = errors.find((error: { type: string }) => error.type != 'warning');
  if (fatal) throw fatal;
  const isEdition3 = config instanceof rules.PrecompiledSyncConfig;
  const bucketIds = numberNames(config.bucketDataSources.map((source: BucketSource) => source.uniqueName), isEdition3);
  const lookupIds = numberNames(config.bucketParameterLookupSources.map(lookupName), isEdition3);
  const hydrationState = {
    getBucketSourceScope: (source: BucketSource) => ({
      source,
      bucketPrefix: `${source.uniqueName}.1.${bucketIds.get(source.uniqueName)}`
    }),
    getParameterIndexLookupScope: (source: LookupSource) => ({
      source,
      lookupName: lookupIds.get(lookupName(source)),
      queryId: ''
    })
  };
  const hydrated = config.hydrate({ hydrationState, sqlite: null });
  return { config, hydrated, mapping: [...bucketIds, ...lookupIds] };
}

async function evaluate(input: Case): Promise<Result> {
  let compiled: ReturnType<typeof compile>;
  try {
    compiled = compile(input.config);
  } catch (error) {
    return { accepted: false, error: (error as Error).message.split('\n')[0].toWellFormed() };
  }
  const { config, hydrated, mapping } = compiled;

  const ops: Result['ops'] = [];
  const index = new Map<string, Row[]>();
  for (const { table, row } of input.rows.values()) {
    const [name, schema = 'public'] = table.split('.').reverse();
    const sourceTable = { connectionTag: 'default', schema, name };
    for (const source of config.bucketDataSources) {
      const options = { sourceTable, record: row, bucketDataSources: [source] };
      for (const put of resultsOf(() => hydrated.evaluateRowWithErrors(options))) {
        ops.push([put.bucket, put.table, put.id.toWellFormed(), JSONBig.stringify(put.data)]);
      }
    }
    // Storage reads only a row's last entry under each key.
    const entries = new Map<string, Row[]>();
    for (const source of config.bucketParameterLookupSources) {
      const options = { parameterLookupSources: [source] };
      for (const entry of resultsOf(() => hydrated.evaluateParameterRowWithErrors(sourceTable, row, options))) {
        entries.set(entry.lookup.serializedRepresentation, entry.bucketParameters);
      }
    }
    for (const [key, rows] of entries) index.set(key, [...(index.get(key) ?? []), ...rows]);
  }

  const priorities = new Map<string, number>();
  for (const { bucket, priority } of await clientBuckets(hydrated, input, index)) {
    priorities.set(bucket, Math.min(priority, priorities.get(bucket) ?? priority));
  }
  return { accepted: true, mapping, ops, client_buckets: [...priorities] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { scenario } = JSON.parse(line) as { scenario: string };
  const result = await evaluate(parseScenario(scenario));
  const buckets = new Set(result.ops?.map(([bucket]) => JSON.stringify(bucket)));
  const reads = [...buckets].map((bucket) => `read ${bucket}\n`).join('');
  console.log(JSON.stringify({ scenario: `${scenario}buckets\n${reads}client-buckets c\n`, ...result }));
}
