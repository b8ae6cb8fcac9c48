#include <sqlite3.h>

#include "tests/support/fixture.h"
#include "tests/support/program.h"

static int version = SQLITE_VERSION_NUMBER;

/* Stands in for the library's function in this test program. */
int sqlite3_libversion_number(void) { return version; }

Test(sqlite_version, an_old_library_is_refused_at_run_time)
{
    struct storage *storage;
    struct error error;
    version = 3025003;
    cr_expect_eq(storage_open("sqlite", false, &storage, &error), STATUS_ENVIRONMENT);
    cr_expect(strstr(error.message, "SQLite 3.26 or later"), "%s", error.message);
    version = 3026000;
    cr_expect_eq(storage_open("sqlite", false, &storage, &error), STATUS_OK);
    storage_close(storage);
}

Test(sqlite_version, an_old_library_is_refused_before_building)
{
    struct sandbox sandbox;
    sandbox_open(&sandbox);
    sandbox_write(&sandbox, "sqlite3.pc", TEXT("Name: SQLite\nDescription: x\nVersion: 3.24.0\n"));
    struct outcome check =
        shell_run(&sandbox, NULL, "PKG_CONFIG_PATH=. \"$PROJECT/scripts/packages\" check build");
    cr_expect_eq(check.status, 1);
    cr_expect(strstr(check.err, "SQLite 3.26 or later is needed, but 3.24.0"), "%s", check.err);
    sandbox_close(&sandbox);
}
