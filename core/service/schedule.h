/* The terms in which the service's owner decides who goes next. */
#ifndef CORE_SERVICE_SCHEDULE_H
#define CORE_SERVICE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

/* When a replication job that runs by itself commits. */
enum policy {
    POLICY_CURRENT, /* Upstream main. */
    POLICY_OWN,     /* Pull request 271: only an instance's own markers, and standalone ones. */
    POLICY_SHARED,  /* Before that: any marker forces a commit. */
};

enum job_progress {
    PROGRESS_MADE,
    PROGRESS_DONE,
    PROGRESS_WAITS,   /* It can go on only when replication has got further. */
    PROGRESS_STALLED, /* A read call got nowhere, nor will the next unless storage changes. */
};

enum job_state {
    JOB_RUNNING, /* Or paused. */
    JOB_DONE,
    JOB_FAILED, /* A write failed or its reply was lost. That is not a refusal. */
    JOB_KILLED, /* Crashed, refused, or cut short by the end of the run. */
};

#define NEVER INT64_MAX

/* When the next step of replication is due, and what kind of step it is. */
struct due {
    int64_t time_ms;
    bool appends; /* It writes a marker. */
    bool is_snapshot;
    bool is_keepalive, ends_keepalive; /* The job has nothing else to do. */
    bool may_stir; /* Even a keepalive may start work, by ending a deploy or by failing. */
};

/* Within a millisecond, markers are written first, so that every fetch sees all of them. */
static inline bool due_before(struct due a, struct due b)
{
    return a.time_ms != b.time_ms ? a.time_ms < b.time_ms : a.appends && !b.appends;
}

#endif
