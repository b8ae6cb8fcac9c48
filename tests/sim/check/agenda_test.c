#include "sim/check/model/agenda.h"

#include <criterion/criterion.h>

Test(agenda, gives_each_bucket_once_its_time_has_come)
{
    enum { COUNT = 101 };
    static struct history buckets[COUNT];
    agenda heap = {0};
    for (int i = 0; i < COUNT; i++) agenda_add(&heap, i * 37 % COUNT, &buckets[i * 37 % COUNT]);
    for (int now_ms = 0; now_ms < COUNT; now_ms++) {
        cr_assert_null(agenda_take(&heap, now_ms - 1));
        cr_assert_eq(agenda_take(&heap, now_ms), &buckets[now_ms]);
    }
    cr_assert_null(agenda_take(&heap, INT64_MAX));
    vector_free(&heap);
}
