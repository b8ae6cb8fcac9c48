#include "backends/mongodb/retry.h"

#include <time.h>

#include "core/base/require.h"

enum { PATIENCE_MS = 30000, PAUSE_MS = 20 };

static const uint32_t TRANSIENT_CODES[] = {
    6,     /* HostUnreachable */
    7,     /* HostNotFound */
    43,    /* CursorNotFound */
    89,    /* NetworkTimeout */
    91,    /* ShutdownInProgress */
    134,   /* ReadConcernMajorityNotAvailableYet */
    175,   /* QueryPlanKilled */
    189,   /* PrimarySteppedDown */
    237,   /* CursorKilled */
    262,   /* ExceededTimeLimit */
    9001,  /* SocketException */
    10107, /* NotWritablePrimary */
    11600, /* InterruptedAtShutdown */
    11602, /* InterruptedDueToReplStateChange */
    13435, /* NotPrimaryNoSecondaryOk */
    13436, /* NotPrimaryOrSecondary */
};

struct retry retry_new(const mongoc_client_t *client)
{
    int64_t patience_ms = mongoc_uri_get_option_as_int32(
        mongoc_client_get_uri(client), MONGOC_URI_SERVERSELECTIONTIMEOUTMS, PATIENCE_MS);
    return (struct retry){.patience_us = patience_ms * 1000};
}

bool retry_cause_is_transient(const struct retry *retry)
{
    uint32_t domain = retry->cause.domain;
    if (domain == MONGOC_ERROR_STREAM || domain == MONGOC_ERROR_SERVER_SELECTION) return true;
    if (domain != MONGOC_ERROR_SERVER && domain != MONGOC_ERROR_WRITE_CONCERN) return false;
    for (size_t i = 0; i < COUNT_OF(TRANSIENT_CODES); i++)
        if (retry->cause.code == TRANSIENT_CODES[i]) return true;
    return false;
}

bool retry_wait(struct retry *retry)
{
    int64_t now = bson_get_monotonic_time();
    if (!retry->deadline) retry->deadline = now + retry->patience_us;
    if (now >= retry->deadline) return false;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    return true;
}

bool retry_again(struct retry *retry, bool done)
{
    if (!done && retry_cause_is_transient(retry)) return retry_wait(retry);
    retry->deadline = 0;
    return false;
}
