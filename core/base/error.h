/* Status codes, and the error that explains a failure. */
#ifndef CORE_BASE_ERROR_H
#define CORE_BASE_ERROR_H

#include "core/base/text.h"

enum status {
    STATUS_OK,
    STATUS_REFUSED,     /* The service refuses the request, with a code. */
    STATUS_CONFLICT,    /* A write's precondition or a unique index did not hold. */
    STATUS_FAILED,      /* A write did not happen. */
    STATUS_UNKNOWN,     /* A write may or may not have happened. */
    STATUS_BROKEN,      /* An invariant or an expectation does not hold: exit 1. */
    STATUS_BAD_INPUT,   /* Exit 2. */
    STATUS_ENVIRONMENT, /* The server, the disk or the like failed: exit 3. */
};

struct error {
    enum status status;
    const char *code; /* Static. A refusal's code, or a broken invariant's name; else null. */
    char message[1024];
    char file[512];   /* Empty until error_locate() sets it. */
    int line, column; /* From 1; zero if unknown. */
};

/* Each replaces the whole error and returns its status. The arguments may point into it. */
enum status error_set(struct error *error, enum status status, const char *format, ...)
    PRINTF_LIKE(3);
enum status error_refuse(struct error *error, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
/* Bad input: "unknown WHAT 'WORD'", with a suggestion unless `nearest` is null. */
enum status error_unknown(struct error *error, const char *what, struct text word,
                          const char *nearest);

/* Sets the file, line and column, unless a callee has already set a more exact place. */
enum status error_locate(struct error *error, const char *file, int line, int column);

/* A job never retries such a write: it drops its state and restarts from storage. */
static inline bool status_is_lost_write(enum status status)
{
    return status == STATUS_FAILED || status == STATUS_UNKNOWN;
}

#endif
