#include <criterion/criterion.h>

#include "sim/data/dump/spool.h"

enum { SHELVES = 7, OPS = 1009 };

static struct text document_of(struct arena *arena, int64_t op)
{
    return text_format(arena, "%0*d", (int)(op % 50), (int)op);
}

/* Multiplying by 400 modulo the prime 1009 shuffles the op ids. */
Test(spool, gives_each_shelf_back_in_order_however_the_documents_came)
{
    for (size_t staging = 1; staging <= 100000; staging *= 10) {
        struct arena arena = {0};
        struct error error;
        struct spool spool = {.file.memory_bytes = staging, .staging_bytes = staging};
        struct shelf shelves[SHELVES] = {0};
        for (int64_t i = 0; i < OPS; i++) {
            int64_t op = i * 400 % OPS;
            cr_assert_eq(
                spool_add(&spool, &shelves[op % SHELVES], op, document_of(&arena, op), &error),
                STATUS_OK);
        }

        for (int64_t shelf = 0; shelf < SHELVES; shelf++) {
            struct text document;
            cr_assert_eq(spool_rewind(&spool, &shelves[shelf], &error), STATUS_OK);
            for (int64_t op = shelf; op < OPS; op += SHELVES) {
                cr_assert_eq(spool_next(&spool, &document, &error), STATUS_OK);
                cr_assert(text_equal(document, document_of(&arena, op)));
            }
            cr_assert_eq(spool_next(&spool, &document, &error), STATUS_OK);
            cr_assert_null(document.data);
        }
        spool_close(&spool);
        arena_free(&arena);
    }
}

Test(spool, a_missing_temporary_folder_is_the_environments_failure)
{
    struct error error;
    struct spool spool = {.file.memory_bytes = 1, .staging_bytes = 1};
    struct shelf shelf = {0};
    setenv("TMPDIR", "/dev/null/folder", 1);
    cr_expect_eq(spool_add(&spool, &shelf, 1, TEXT("x"), &error), STATUS_ENVIRONMENT);
    cr_expect_not_null(strstr(error.message, "TMPDIR"));
    spool_close(&spool);
}
