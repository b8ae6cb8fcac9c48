/* A machine that lacks a library, with stand-ins for pkg-config, sudo and apt-get. */
#include <criterion/criterion.h>

#include "tests/support/program.h"

#define WITH_STAND_INS                                                                             \
    "chmod +x bin/*; export PATH=\"$PWD/bin:$PATH\" PKG_CONFIG=pkg-config HERE=\"$PWD\"; "

static struct sandbox sandbox;

static void set_up(void)
{
    sandbox_open(&sandbox);
    sandbox_write(&sandbox, "bin/pkg-config",
                  TEXT("#!/bin/sh\n[ \"$2\" != jansson ] || grep -qs jansson \"$HERE/apt.log\"\n"));
    sandbox_write(&sandbox, "bin/sudo", TEXT("#!/bin/sh\nexec \"$@\"\n"));
    sandbox_write(&sandbox, "bin/apt-get", TEXT("#!/bin/sh\necho \"$*\" >>\"$HERE/apt.log\"\n"));
}

static void tear_down(void) { sandbox_close(&sandbox); }

TestSuite(packages, .init = set_up, .fini = tear_down);

Test(packages, plain_make_names_what_is_missing_and_installs_nothing)
{
    struct outcome make =
        shell_run(&sandbox, NULL, WITH_STAND_INS "make -C \"$PROJECT\" BUILD=\"$HERE/build\"");
    cr_expect_neq(make.status, 0);
    cr_expect(strstr(make.err, "apt-get install libjansson-dev\n"), "%s", make.err);
    cr_expect_null(sandbox_read(&sandbox, "apt.log").data);
}

Test(packages, only_what_is_missing_is_installed_and_only_once)
{
    for (int i = 0; i < 2; i++) {
        struct outcome run =
            shell_run(&sandbox, NULL, WITH_STAND_INS "\"$PROJECT/scripts/packages\" install build");
        cr_expect_eq(run.status, 0, "%s", run.err);
        cr_expect_str_eq(run.err, i ? "" : "Missing packages: libjansson-dev\nInstalling them.\n");
    }
    cr_expect_str_eq(shell_run(&sandbox, NULL, "sed 's/.* //' apt.log").out,
                     "update\nlibjansson-dev\n");
}
