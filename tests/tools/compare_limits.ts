// Writes scenarios that hold bucketsim to the service's limits on buckets and lookups.
//
//     node compare_limits.ts POWERSYNC_CHECKOUT FOLDER COUNT SEED
//
// Each has a random config, random rows and one client. The checkout's own compiler and sync code
// say at which limits that client is just served, and just refused. Only the parameter index is
// ours: a map in memory that, like the service's storage, fails a read of more rows than it is told.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

type Json = null | number | string | Json[] | { [key: string]: Json };
type Fields = Record<string, Json>;
type Limits = { buckets: number; results: number };
type Verdict = 'served' | 'buckets' | 'results' | 'keys';
interface Case {
  yaml: string;
  rows: { table: string; columns: Record<string, number | string> }[];
  claims: Fields;
  parameters: Fields;
  subscriptions: { stream: string; parameters: Fields }[];
}

const [checkout, folder, count, seed] = process.argv.slice(2);
const load = (path: string) => import(pathToFileURL(resolve(checkout, path)).href);
const rules = await load('packages/sync-rules/dist/index.js');
const core = await load('packages/service-core/dist/index.js');

let state = Number(seed);
function below(bound: number): number {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * bound);
}
const pick = <T>(choices: T[]): T => choices[below(choices.length)];
const some = <T>(least: number, most: number, make: (index: number) => T): T[] =>
  Array.from({ length: least + below(most - least + 1) }, (_, index) => make(index));

const LOOKUP_TABLES = ['crew', 'sites', 'permits'];
const column = (): string => pick(['a', 'b', 'c']);
const list = (): Json => some(0, pick([3, 3, 14]), () => (below(12) ? 1 + below(pick([3, 20])) : null));

function requestTerm(name: string): string {
  const source = pick(['auth', 'connection', 'subscription']);
  return pick([`${name} = ${source}.parameter('one')`, `${name} IN ${source}.parameter('many')`]);
}

function subquery(edition: number, depth: number): string {
  const terms = some(0, 1, () =>
    edition == 3 && depth > 0 && below(3) ? `${column()} IN ${subquery(3, depth - 1)}` : requestTerm(column())
  );
  if (terms.length == 0 || below(2)) terms.push('login = auth.user_id()');
  if (edition == 3 && below(5) == 0) terms.push(`${column()} IN ${subquery(3, 0)}`);
  return `(SELECT ${column()} FROM ${pick(LOOKUP_TABLES)} WHERE ${terms.join(' AND ')})`;
}

function streamTerm(edition: number, name: string): string {
  switch (below(10)) {
    case 0:
    case 1:
      return requestTerm(name);
    case 2:
      return `auth.parameter('one') = ${1 + below(2)}`;
    default:
      return `${name} IN ${subquery(edition, 2)}`;
  }
}

function streamQuery(edition: number): string {
  if (edition == 3 && below(6) == 0)
    return (
      `SELECT tools.* FROM tools JOIN sites ON tools.a = sites.${column()} JOIN crew ON sites.b = crew.${column()} ` +
      `WHERE crew.login = auth.user_id() AND ${requestTerm(`${pick(['crew', 'sites'])}.c`)}`
    );
  const branches = some(1, 2, () =>
    some(1, 3, (index) => streamTerm(edition, edition == 3 ? column() : 'abc'[index])).join(' AND ')
  );
  return `SELECT * FROM ${pick(['tools', 'vans'])} WHERE ${branches.join(' OR ')}`;
}

function parameterQuery(): string {
  const source = pick(['request.jwt()', 'request.parameters()']);
  const select = `SELECT ${column()} AS k FROM ${pick(LOOKUP_TABLES)} WHERE`;
  return pick([
    `${select} login = request.user_id()`,
    `${select} ${column()} IN (${source} -> 'many')`,
    `${select} ${column()} IN (${source} -> 'many') AND login = request.user_id()`,
    `${select} ${column()} = ${source} ->> 'one'`,
    `SELECT value AS k FROM json_each(${source} -> 'many')`
  ]);
}

function generate(): Case {
  const edition = pick([1, 2, 3, 3]);
  const names = some(1, 3, (index) => `s${index}`);
  const items = (queries: string[]): string => queries.map((query) => `\n      - ${query}`).join('');
  const entry = (): string => {
    if (edition == 1)
      return `parameters:${items(some(1, 2, parameterQuery))}\n    data: [SELECT * FROM tools WHERE a = bucket.k]`;
    const queries = edition == 2 ? `query: ${streamQuery(2)}` : `queries:${items(some(1, 2, () => streamQuery(3)))}`;
    return `auto_subscribe: ${below(3) > 0}\n    ${queries}`;
  };
  const head = edition == 1 ? 'bucket_definitions:' : `config: {edition: ${edition}}\nstreams:`;
  const fields = (): Fields => ({ one: below(8) ? 1 + below(2) : null, many: list() });
  const row = (table: string) => ({
    table,
    columns: { login: below(4) ? 'ann' : 'bob', a: 1 + below(4), b: 1 + below(4), c: 1 + below(4) }
  });
  return {
    yaml: `${head}\n${names.map((name) => `  ${name}:\n    ${entry()}\n`).join('')}`,
    rows: LOOKUP_TABLES.flatMap((table) => some(0, pick([2, 8]), () => row(table))),
    claims: fields(),
    parameters: fields(),
    subscriptions: edition == 1 ? [] : some(0, 3, (n) => ({ stream: pick(names), parameters: { n, ...fields() } }))
  };
}

function indexRows(config: any, rows: Case['rows']): Map<string, unknown[]> {
  const index = new Map<string, unknown[]>();
  for (const { table, columns } of rows) {
    const typed = Object.entries(columns).map(([name, v]) => [name, typeof v == 'number' ? BigInt(v) : v]);
    const source = { connectionTag: 'default', schema: 'db', name: table };
    for (const { lookup, bucketParameters } of config.evaluateParameterRow(source, Object.fromEntries(typed))) {
      const key: string = lookup.serializedRepresentation;
      index.set(key, [...(index.get(key) ?? []), ...bucketParameters]);
    }
  }
  return index;
}

async function ask(config: any, index: Map<string, unknown[]>, client: Case, limits: Limits): Promise<Verdict> {
  const quiet = (): void => {};
  const connection = new core.BucketChecksumState({
    syncContext: new core.SyncContext({
      maxBuckets: limits.buckets,
      maxParameterQueryResults: limits.results,
      maxDataFetchConcurrency: 1
    }),
    bucketStorage: { getChecksums: async () => new Map() },
    syncRules: config,
    tokenPayload: new core.JwtPayload({ sub: 'ann', ...client.claims }),
    syncRequest: { parameters: client.parameters, streams: { subscriptions: client.subscriptions } },
    logger: { error: quiet, warn: quiet, info: quiet, debug: quiet }
  });
  async function getParameterSets(lookups: any[], limit: number): Promise<unknown[]> {
    const found = lookups.map((lookup) => ({ lookup, rows: index.get(lookup.serializedRepresentation) ?? [] }));
    if (lookups.length > 0 && found.flatMap(({ rows }) => rows).length > limit)
      throw new core.ParameterSetLimitExceededError(limit);
    return found.filter(({ rows }) => rows.length > 0);
  }
  try {
    const base = { checkpoint: 1n, lsn: '1', getParameterSets };
    const update = { base, writeCheckpoint: null, update: core.CHECKPOINT_INVALIDATE_ALL };
    await connection.buildNextCheckpointLine(update, new core.PerformanceTracer('limits'));
    return 'served';
  } catch (error: any) {
    if (error.errorData?.code != 'PSYNC_S2305') throw error;
    return /many buckets/.test(error.message) ? 'buckets' : /at once/.test(error.message) ? 'keys' : 'results';
  }
}

const AMPLE = 1000000;

async function lowestServed(verdictAt: (limit: number) => Promise<Verdict>): Promise<number> {
  let [refused, served] = [0, 4096];
  while (served - refused > 1) {
    const middle = (refused + served) >> 1;
    if ((await verdictAt(middle)) == 'served') served = middle;
    else refused = middle;
  }
  return served;
}

const tally: Record<Verdict, number> = { served: 0, buckets: 0, results: 0, keys: 0 };

// Null unless the config compiles, and the client can be put on either side of both limits.
async function scenarioOf(client: Case): Promise<string | null> {
  const compiled = rules.SqlSyncRules.fromYaml(client.yaml, { defaultSchema: 'db', throwOnError: false });
  if (compiled.errors.some((error: any) => error.type == 'fatal')) return null;
  const config = compiled.config.hydrate({ hydrationState: rules.versionedHydrationState(1), sqlite: null });
  const index = indexRows(config, client.rows);
  const results = await lowestServed((results) => ask(config, index, client, { buckets: AMPLE, results }));
  const buckets = await lowestServed((buckets) => ask(config, index, client, { buckets, results: AMPLE }));
  if (results < 2 || buckets < 2) return null;

  const lines = [
    `config c <<YAML\n${client.yaml}YAML`,
    'deploy c',
    ...client.rows.map(({ table, columns }, id) => `put ${table} r${id} ${JSON.stringify(columns)}`),
    'commit',
    `client ann auth=${JSON.stringify(client.claims)} parameters=${JSON.stringify(client.parameters)}`,
    ...client.subscriptions.map(({ stream, parameters }) => `subscribe ann ${stream} ${JSON.stringify(parameters)}`)
  ];
  for (const limits of [
    { buckets, results },
    { buckets: buckets - 1, results },
    { buckets, results: results - 1 },
    { buckets: buckets - 1, results: results - 1 }
  ]) {
    const verdict = await ask(config, index, client, limits);
    tally[verdict]++;
    lines.push(`set max_buckets=${limits.buckets} max_lookup_results=${limits.results}`, 'client-buckets ann');
    if (verdict != 'served') lines.push(`> error=too-many-${verdict == 'buckets' ? 'buckets' : 'lookup-results'}`);
  }
  return `${lines.join('\n')}\n`;
}

for (let written = 0; written < Number(count); ) {
  const scenario = await scenarioOf(generate());
  if (scenario) writeFileSync(join(folder, `${++written}.scn`), scenario);
}
console.log(
  `${count} configs. The service served ${tally.served} requests, and refused ${tally.buckets} for buckets, ` +
    `${tally.results} for lookup results and ${tally.keys} for keys.`
);
