/* When a replication job flushes and commits. */
#ifndef CORE_REPLICATE_BATCHING_H
#define CORE_REPLICATE_BATCHING_H

enum policy {
    POLICY_CURRENT, /* Upstream main. */
    POLICY_OWN,     /* Pull request 271: only an instance's own markers, and standalone ones. */
    POLICY_SHARED,  /* Before that: any marker forces a commit. */
};

#endif
