import { moved } from './checkout.ts';

type Method = (...parameters: never[]) => unknown;
type MethodNames<T> = { [Name in keyof T]-?: T[Name] extends Method ? Name : never }[keyof T];

/**
 * Puts a wrapper in the place of one object's method. The wrapper is given the real method, bound.
 */
export function wrap<T, Name extends MethodNames<T>>(
    object: T,
    name: Name,
    wrapper: (real: T[Name]) => T[Name],
): void {
    if (typeof object[name] !== 'function')
        throw moved(`${(object as object).constructor.name}.${String(name)}`);
    object[name] = wrapper((object[name] as Method).bind(object) as T[Name]);
}

/** An object that acts as the given one does, but for these members. */
export function overlay<T extends object>(object: T, members: Partial<T>): T {
    return Object.assign(Object.create(object) as T, members);
}
