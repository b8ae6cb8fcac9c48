/* A run makes only the checks for which its service has the evidence, and can name the others. */
#include "tests/support/tampering.h"

Test(evidence, names_the_checks_that_cannot_be_made)
{
    cr_expect_null(impossible_check(EVIDENCE_ALL, 0));
    const char *timed[] = {"lag",
                           "lag of each batch",
                           "schedule",
                           "limit of downloads",
                           "progress in the catalog",
                           "lag of starts and snapshots"};
    for (size_t i = 0; i < COUNT_OF(timed); i++)
        cr_expect_str_eq(impossible_check(EVIDENCE_ALL & ~EVIDENCE_VIRTUAL_TIME, i), timed[i]);
    cr_expect_null(impossible_check(EVIDENCE_ALL & ~EVIDENCE_VIRTUAL_TIME, COUNT_OF(timed)));
    cr_expect_str_eq(impossible_check(EVIDENCE_ALL & ~EVIDENCE_COSTS, 0), "deploy of snapshots");
}

Test(evidence, a_check_is_left_out_only_for_evidence_that_it_needs)
{
    struct tampering lost =
        STORED_CHANGE("put items a\ncommit\ncosts\n", "bucket_data_1_1", 0, .path = NULL);
    cr_expect(is_caught_with(EVIDENCE_TRANSACTIONS, lost));
    cr_expect_not(is_caught_with(EVIDENCE_ALL & ~EVIDENCE_TRANSACTIONS, lost));
}
