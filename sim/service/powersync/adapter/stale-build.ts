// The adapter runs what the checkout's build left in `dist`. After an edit with no new build, every
// scenario would judge the old code.
import { createHash } from 'node:crypto';
import { existsSync, globSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** What TypeScript notes of a build: the files that it read, and the SHA-256 of each. */
interface BuildInfo {
    fileNames?: string[];
    fileInfos?: (string | { version?: string })[];
}

/** The service's packages that the adapter loads. */
const BUILD_INFOS =
    '{libs/lib-{services,mongodb},modules/module-mongodb{,-storage},packages/{service-core,sync-rules}}' +
    '/tsconfig.tsbuildinfo';

/** Times alone would not do, as a copy of the checkout or a switch of branches changes them. */
function isStale(folder: string, name: string, hash: string | undefined): boolean {
    const source = join(folder, name);
    const built = join(folder, name.replace(/^\.\/src\/(.*)\.ts$/, 'dist/$1.js'));
    if (hash?.length !== 64 || !existsSync(source) || !existsSync(built)) return false;
    if (statSync(source).mtimeMs <= statSync(built).mtimeMs) return false;
    const text = new TextDecoder().decode(readFileSync(source)); // This drops a byte order mark.
    return createHash('sha256').update(text).digest('hex') !== hash;
}

/** The path of a source file whose text is not what was built, if there is one. */
export function editedSinceBuild(root: string): string | undefined {
    for (const path of globSync(BUILD_INFOS, { cwd: root })) {
        const folder = join(root, dirname(path));
        const { fileNames = [], fileInfos = [] } = JSON.parse(
            readFileSync(join(root, path), 'utf8'),
        ) as BuildInfo;
        for (const [index, name] of fileNames.entries()) {
            const info = fileInfos[index];
            const hash = typeof info === 'string' ? info : info?.version;
            if (name.startsWith('./src/') && isStale(folder, name, hash)) return join(folder, name);
        }
    }
    return undefined;
}
