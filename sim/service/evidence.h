/* What a service can show of its work. A check names the evidence that it needs, and a run makes
 * only the checks for which its service has all of it. */
#ifndef SIM_SERVICE_EVIDENCE_H
#define SIM_SERVICE_EVIDENCE_H

enum evidence {
    EVIDENCE_DOCUMENTS = 1 << 0,    /* The stored documents, if only as a diff between commands. */
    EVIDENCE_LINES = 1 << 1,        /* The lines sent to clients, and the published checkpoints. */
    EVIDENCE_TRANSACTIONS = 1 << 2, /* Each storage transaction by itself, with its actor. */
    EVIDENCE_NOTICES = 1 << 3,      /* What never reaches storage: read calls and event firings. */
    EVIDENCE_VIRTUAL_TIME = 1 << 4,
    EVIDENCE_COSTS = 1 << 5, /* The queries that the service makes of storage. */
    EVIDENCE_ALL = (1 << 6) - 1
};

#endif
