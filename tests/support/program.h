/* Runs the program under test, $BUCKETSIM (by default build/bucketsim), in a temporary folder. */
#ifndef TESTS_SUPPORT_PROGRAM_H
#define TESTS_SUPPORT_PROGRAM_H

#include <jansson.h>
#include <sys/types.h>

#include "core/base/text.h"

/* An empty folder, and the memory of all that these functions return. Tests start in the project's
 * root; commands run in the folder. */
struct sandbox {
    const char *folder;
    struct arena arena;
    int runs;
    json_t *parsed; /* An array of all that outcome_json() has returned. */
};

struct outcome {
    int status;            /* The exit status, or 128 plus the signal that ended it. */
    const char *out, *err; /* Standard output and standard error. */
};

void sandbox_open(struct sandbox *sandbox);
void sandbox_close(struct sandbox *sandbox); /* Removes the folder and all in it. */

/* Declares a test suite, and `sandbox`, which is opened afresh for each of its tests. */
#define SANDBOX_SUITE(name)                                                                        \
    static struct sandbox sandbox;                                                                 \
    static void open_sandbox(void) { sandbox_open(&sandbox); }                                     \
    static void close_sandbox(void) { sandbox_close(&sandbox); }                                   \
    TestSuite(name, .init = open_sandbox, .fini = close_sandbox)

const char *sandbox_path(struct sandbox *sandbox, const char *name);
const char *project_path(struct sandbox *sandbox, const char *name); /* Absolute. */
void sandbox_write(struct sandbox *sandbox, const char *name, struct text contents);
struct text sandbox_read(struct sandbox *sandbox, const char *name); /* No value if it is absent. */

/* program_run(&sandbox, "put items a\n", "run", "-", "--json"). The input may be null. A command
 * that takes over a minute is killed. */
#define program_run(sandbox, input, ...)                                                           \
    program_run_list(sandbox, input, (const char *const[]){__VA_ARGS__, NULL})
struct outcome program_run_list(struct sandbox *sandbox, const char *input,
                                const char *const *arguments);

/* A line of sh, with the program on PATH as `bucketsim` and the project's root in $PROJECT. */
struct outcome shell_run(struct sandbox *sandbox, const char *input, const char *command);

/* What a command printed. The test ends unless the command succeeded and that is JSON. */
json_t *outcome_json(struct sandbox *sandbox, struct outcome outcome);

/* shell_run() in two halves, for a test that acts meanwhile. Begin the command with `exec` to have
 * the program's own id. */
struct process {
    pid_t id;
    int run;
};

struct process shell_start(struct sandbox *sandbox, const char *input, const char *command);
struct outcome process_wait(struct sandbox *sandbox, struct process process);

/* Begins a shell line whose files may grow to `blocks` times 512 bytes. A coverage build puts its
 * counts aside, as they would be cut short. */
#define SHORT_OF_SPACE(blocks) "export GCOV_PREFIX=../gcov; ulimit -f " blocks "; "

#endif
