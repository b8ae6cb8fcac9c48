/* A context that is ready for use, on the backend that $BUCKETSIM_TEST_BACKEND names (by default
 * sqlite), with no collections, the default knobs and profile, and no fault. */
#ifndef TESTS_SUPPORT_FIXTURE_H
#define TESTS_SUPPORT_FIXTURE_H

#include <criterion/criterion.h>

#include "backends/storage.h"
#include "core/base/marks.h"
#include "core/store/store.h"

/* It points into itself, so it must stay where it was opened. */
struct fixture {
    struct context context; /* A test may wrap its backend. */
    struct arena arena;     /* For the test's own use, until the fixture closes. */
    struct error error;
    struct marks marks;
    struct storage *storage;
    struct backend *backend;
};

const char *fixture_backend_spec(void);

void fixture_open(struct fixture *fixture);
void fixture_reset(struct fixture *fixture); /* As new but for the arena, and cheap. */
void fixture_close(struct fixture *fixture);

/* Ends the test, with the fixture's error, unless the call gives STATUS_OK. */
#define assert_ok(fixture, call)                                                                   \
    fixture_require_ok(&(fixture)->error, (call), #call, __FILE__, __LINE__)
void fixture_require_ok(const struct error *error, enum status status, const char *call,
                        const char *file, int line);

/* A BSON document from extended JSON, in which ' may stand for ". A plain integer becomes an int32
 * if it fits. */
struct text document_from_json(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
/* Canonical extended JSON, which shows every type. */
const char *document_to_json(struct arena *arena, struct text document);

#endif
