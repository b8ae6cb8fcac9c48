// MongoDB logs most updates as the difference that they made. This applies one to a document.
import type { Document } from './mongodb.ts';

/** In an array's diff, `l` is the new length, `uN` replaces element N, and `sN` is a diff of it. */
function applyToArray(array: unknown[], diff: Document): void {
    for (const [name, value] of Object.entries(diff)) {
        const index = Number(name.slice(1));
        if (name === 'l') array.length = Number(value);
        else if (name.startsWith('u')) array[index] = value;
        else if (name.startsWith('s')) applyDiff(array[index] as Document, value as Document);
    }
}

/**
 * In a document's, `d` deletes fields, `u` replaces them, `i` appends them, and `sNAME` is a diff
 * of one.
 */
export function applyDiff(document: Document, diff: Document): void {
    if (Array.isArray(document)) return applyToArray(document, diff);
    for (const [name, value] of Object.entries(diff) as [string, Document][]) {
        if (name === 'd' || name === 'i')
            for (const field of Object.keys(value)) Reflect.deleteProperty(document, field);
        if (name === 'u' || name === 'i') Object.assign(document, value);
        if (name.startsWith('s')) applyDiff(document[name.slice(1)] as Document, value);
    }
}
