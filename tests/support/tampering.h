/* Replays a scenario with no fault switch on, and does it some harm by hand, for the checks to
 * find. The harm begins at the scenario's `costs` line. */
#ifndef TESTS_SUPPORT_TAMPERING_H
#define TESTS_SUPPORT_TAMPERING_H

#include "sim/check/checker.h"
#include "sim/run/run.h"
#include "sim/world/world.h"
#include "tests/support/fixture.h"

struct tampered_run {
    struct listener listener;
    struct row_sink sink;
    const struct tampering *tampering;
    struct checker *checker;
    struct world *world;
    struct arena arena;
    bool has_begun;
};

struct tampering {
    const char *scenario;
    /* Either may be null. The first is called once; the second for every later event, in place
     * of tamper_show(). */
    void (*act)(struct tampered_run *run);
    void (*filter)(struct tampered_run *run, const struct run_event *event);
    const void *argument;
};

/* The scenario must hold as it is. With the harm done, `invariant` must be the first to break, and
 * its message and evidence must contain `words`. If that is null, nothing may break. */
void expect_caught(struct tampering tampering, enum invariant invariant, const char *words);

/* Whether the harm is noticed by the checks that this set of enum evidence allows. */
bool is_caught_with(unsigned evidence, struct tampering tampering);

void tamper_show(struct tampered_run *run, const struct run_event *event);

struct collection tamper_collection(const char *name);
struct documents tamper_read(struct tampered_run *run, const char *collection);
/* One step that the checks see, as if a job of that kind had taken it. */
void tamper_step(struct tampered_run *run, enum activity activity, struct run_event event);
void tamper_apply(struct tampered_run *run, enum activity activity,
                  const struct transaction *transaction);
void tamper_apply_unseen(struct tampered_run *run, const struct transaction *transaction);

/* A copy in which the field at the dotted path has this value, or is left out if it is missing. */
struct text document_with(struct arena *arena, struct text document, const char *path,
                          struct bson_item value);

/* An `act` that changes or deletes one stored document. */
struct stored_change {
    const char *collection;
    size_t index;
    const char *path, *json; /* With no path, the document is deleted. */
    bool unseen;
};

void change_stored_document(struct tampered_run *run);

#define STORED_CHANGE(text, name, ...)                                                             \
    ((struct tampering){text, change_stored_document, NULL,                                        \
                        &(struct stored_change){.collection = name, __VA_ARGS__}})

/* An `act` that gives the service alone another value of a knob. The argument is KNOB=VALUE. */
void mistune(struct tampered_run *run);
#define MISTUNED(before, setting, after)                                                           \
    ((struct tampering){before "costs\n" after, mistune, NULL, setting})

/* Shows the checks each stored document that has this field with another value there. */
struct miswrite {
    const char *path;
    struct bson_item value;
};
void miswrite_field(struct tampered_run *run, const struct run_event *event);
#define MISWRITTEN(text, path, value)                                                              \
    ((struct tampering){text, NULL, miswrite_field, &(struct miswrite){path, value}})

#endif
