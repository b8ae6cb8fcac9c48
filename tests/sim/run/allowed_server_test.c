#include <criterion/criterion.h>

#include "sim/run/allowed_server.h"

Test(allowed_server, covers_the_same_hosts_and_no_option_that_reaches_further)
{
    static const struct {
        const char *allowance, *uri, *database;
        bool is_allowed;
    } cases[] = {
        {"mongodb://db", "mongodb://ann:pw@DB:27017/any?replicaSet=rs", "", true},
        {"mongodb://db/ps", "mongodb://db", "ps", true},
        {"mongodb://db/?tlsCAFile=a", "mongodb://db/ps?tls=true&tlsCAFile=a", "", true},
        {"/", "mongodb://db", "", false},
        {"mongodb://db:1", "mongodb://db:12", "", false},
        {"mongodb://db", "mongodb://db.other", "", false},
        {"mongodb://db", "mongodb://db,other", "", false},
        {"mongodb://db", "mongodb://db@other", "", false},
        {"mongodb://db", "mongodb://db?appName=@other", "", false},
        {"mongodb://db", "mongodb+srv://db", "", false},
        {"mongodb://db", "mongodb://db/?tlsCAFile=a", "", false},
        {"mongodb://db/ps", "mongodb://db/other", "", false},
        {"mongodb://db/ps", "mongodb://db/ps", "other", false},
        {"mongodb://db/ps", "mongodb://db", "", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_eq(
            server_is_allowed(cases[i].allowance, cases[i].uri, text_of(cases[i].database)),
            cases[i].is_allowed, "%s, %s", cases[i].allowance, cases[i].uri);
}
