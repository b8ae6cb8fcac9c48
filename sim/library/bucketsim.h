/* libbucketsim: replays bucketsim scenarios from another program's tests.
 *
 *     struct bucketsim *sim = bucketsim_new();
 *     if (bucketsim_run_file(sim, "case.scn") != BUCKETSIM_OK)
 *         fputs(bucketsim_report(sim), stderr);
 *     bucketsim_free(sim);
 *
 * Build with `pkg-config --cflags --libs bucketsim`. The library prints nothing and sets no signal
 * handler. A handle is for one thread at a time, and does not survive a fork.
 *
 * If an allocation fails, the call gives BUCKETSIM_ENVIRONMENT and the handle stays usable; the
 * memory of the step in hand is lost. Capping memory is the host's business, and so is the
 * allocator of libbson, which by default prints a message and aborts. Only `load` and the MongoDB
 * backend use libbson. */
#ifndef BUCKETSIM_H
#define BUCKETSIM_H

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#pragma GCC visibility push(default)
#endif

/* The same as the program's exit statuses. */
enum bucketsim_status {
    BUCKETSIM_OK = 0,
    BUCKETSIM_FAILED = 1, /* An invariant or an expectation does not hold. */
    BUCKETSIM_BAD_INPUT = 2,
    BUCKETSIM_ENVIRONMENT = 3 /* The server, the disk or the like failed. */
};

struct bucketsim;

const char *bucketsim_version(void); /* Such as "1.2.3". */

struct bucketsim *bucketsim_new(void); /* Null if there is no memory for it. */
/* Also drops its scratch databases. Takes null. */
void bucketsim_free(struct bucketsim *sim);

/* Sets an option of `bucketsim run` for all later runs: "backend", "profile", "fault" (repeatable),
 * "set" (repeatable; the value is KNOB=VALUE), "no-checks" (the value is null) or "allow"
 * (repeatable). A scenario may name files under its own folder and the working folder, and no
 * server; each "allow" adds a file, a folder or a mongodb:// URI. */
enum bucketsim_status bucketsim_option(struct bucketsim *sim, const char *name, const char *value);

/* Each run starts from empty storage. The name of a text is for messages, and is the base of the
 * relative paths in it. */
enum bucketsim_status bucketsim_run_file(struct bucketsim *sim, const char *path);
enum bucketsim_status bucketsim_run_text(struct bucketsim *sim, const char *name, const char *text);

/* These describe the last call of the three above, and last until the next. None gives null. */
const char *bucketsim_report(const struct bucketsim *sim);    /* For people; empty if all held. */
const char *bucketsim_json(const struct bucketsim *sim);      /* The line of `run --json`. */
const char *bucketsim_invariant(const struct bucketsim *sim); /* Empty unless one is broken. */
int bucketsim_line(const struct bucketsim *sim);              /* Of the failure; else 0. */

#if defined(__GNUC__)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
