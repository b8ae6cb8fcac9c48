#include <criterion/criterion.h>

#include "core/base/passwords.h"

Test(passwords, are_hidden_in_place_and_other_text_is_left_alone)
{
    static const char *const cases[][2] = {
        {"load mongodb://u:p@s/s@h/db?x=1 # c", "load mongodb://u:*****@h/db?*** # c"},
        {"'MONGO:/u:pw@h'", "'MONGO:/u:**@h'"},
        {"mongodb//u:pw@h", "mongodb//u:**@h"},
        {"mongodb//u:a b\":c@h", "mongodb//u:******@h"},
        {"a/b/u:pw@h:1", "a/b/u:**@h:1"},
        {"postgres://u;pw@h", "postgres://****@h"},
        {"mongodb://u:pw.h/db", "mongodb://u:*******"},
        {"\"mongodb://u:a b@h\" x", "\"mongodb://u:***@h\" x"},
        {"u:p\"w@h", "u:***@h"},
        {"mongodb://u:12 a@b c@h", "mongodb://u:********@h"},
        {"mongodb://h@u:pw", "mongodb://*@u:**"},
        {"any of :/?#@% and {\"t\":\"12:30\",\"to\":\"a@b\"}", NULL},
        {"https://u:pw@h", "https://u:**@h"},
        {"h/?keyPassword=pw", "h/?**************"},
        {"mongodb://a:1,[::1]:27017/db: down", NULL},
        {"data={\"to\":\"ana@example.com\",\"at\":\"https://example.com/@ana?page=2\"}", NULL},
        {"mongo.scn:3:1: MongoDB: sqlite:a@b", NULL},
        {"mongodb://[USER:PASSWORD@]HOST[:PORT]/[?OPTIONS]", NULL},
    };
    struct buffer copy = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(passwords_hidden(&copy, text_of(cases[i][0])).data,
                         cases[i][cases[i][1] != NULL]);
    buffer_free(&copy);
}
