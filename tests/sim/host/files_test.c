#include <criterion/criterion.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim/host/files.h"
#include "tests/support/program.h"

static struct error error;

SANDBOX_SUITE(files);

static enum status read_saved(struct text bytes, struct text *text)
{
    sandbox_write(&sandbox, "f", bytes);
    return file_read_text(sandbox_path(&sandbox, "f"), 100, &sandbox.arena, text, &error);
}

Test(files, each_encoding_reads_alike_and_is_written_back_as_it_was)
{
    const struct text forms[] = {
        TEXT("a\n\xc3\xa9\xf0\x9f\x99\x82"),
        TEXT("a\r\xc3\xa9\xf0\x9f\x99\x82"),
        TEXT("\xef\xbb\xbf\x61\r\n\xc3\xa9\xf0\x9f\x99\x82"),
        TEXT("\xff\xfe\x61\0\r\0\n\0\xe9\0\x3d\xd8\x42\xde"),
        TEXT("\xfe\xff\0\x61\0\n\0\xe9\xd8\x3d\xde\x42"),
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct text text;
        struct file_form form;
        struct buffer bytes = {.arena = &sandbox.arena};
        cr_assert_eq(read_saved(forms[i], &text), STATUS_OK, "%zu: %s", i, error.message);
        cr_expect_str_eq(text.data, "a\n\u00e9\U0001F642");
        cr_assert_eq(
            file_read_exact(sandbox_path(&sandbox, "f"), 100, &sandbox.arena, &text, &form, &error),
            STATUS_OK);
        file_encode(&bytes, text, form);
        cr_expect(text_equal(buffer_text(&bytes), forms[i]), "%zu", i);
    }
}

Test(files, what_is_not_text_is_refused_where_it_begins)
{
    const struct {
        struct text bytes;
        int line, column;
        const char *cause;
    } cases[] = {{TEXT("a\r\n\xc3\xa9 caf\xe9"), 2, 6, "Latin-1"},
                 {TEXT("abc\0def"), 1, 4, "NUL"},
                 {TEXT("\xff\xfe\0\0\x61\0\0\0"), 1, 1, "UTF-32"},
                 {TEXT("\xff\xfe\x61\0\x62"), 1, 2, "half a character"},
                 {TEXT("\xff\xfe\n\0\x3d\xd8\x61\0"), 2, 1, "half a character"},
                 {TEXT("a\0\n\0"), 1, 2, "UTF-16 without a byte order mark"},
                 {TEXT("\0a\0\n"), 1, 1, "UTF-16 without a byte order mark"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text;
        cr_assert_eq(read_saved(cases[i].bytes, &text), STATUS_BAD_INPUT);
        cr_expect(error.line == cases[i].line && error.column == cases[i].column &&
                      strstr(error.message, cases[i].cause),
                  "%d:%d: %s", error.line, error.column, error.message);
    }
}

Test(files, endless_and_missing_files_are_bad_input)
{
    struct text text;
    cr_expect_eq(file_read_text("/dev/zero", 100, &sandbox.arena, &text, &error), STATUS_BAD_INPUT);
    cr_expect(strstr(error.message, "limit of 100 bytes"));
    cr_expect_eq(file_read_text(sandbox.folder, 1 << 20, &sandbox.arena, &text, &error),
                 STATUS_BAD_INPUT);
    cr_expect_eq(file_read_text("no/such/file", 100, &sandbox.arena, &text, &error),
                 STATUS_BAD_INPUT);
    cr_expect_str_eq(error.file, "no/such/file");
}

Test(files, replacing_keeps_the_link_and_the_permissions)
{
    const char *target = sandbox_path(&sandbox, "target");
    const char *link = sandbox_path(&sandbox, "link");
    sandbox_write(&sandbox, "target", TEXT("old"));
    cr_assert(chmod(target, 0640) == 0 && symlink("target", link) == 0);

    cr_assert_eq(file_write(link, TEXT("new"), &error), STATUS_OK);
    cr_assert_eq(file_append(link, TEXT("er"), &error), STATUS_OK);

    struct stat about;
    cr_expect(lstat(link, &about) == 0 && S_ISLNK(about.st_mode));
    cr_expect(stat(target, &about) == 0 && (about.st_mode & 0777) == 0640);
    cr_expect(text_is(sandbox_read(&sandbox, "target"), "newer"));
}

Test(files, a_folder_is_listed_in_order_without_hidden_files_or_loops)
{
    cr_assert_eq(folder_make(sandbox_path(&sandbox, "d/b/.hidden"), &error), STATUS_OK);
    static const char *const names[] = {"d/c.scn", "d/b/z.scn", "d/a.scn",
                                        "d/a.txt", "d/.#a.scn", "d/b/.hidden/x.scn"};
    for (size_t i = 0; i < COUNT_OF(names); i++) sandbox_write(&sandbox, names[i], TEXT(""));
    cr_assert_eq(symlink("..", sandbox_path(&sandbox, "d/b/up")), 0);

    struct paths paths = {.list.arena = &sandbox.arena};
    cr_assert_eq(folder_list(sandbox_path(&sandbox, "d/"), ".scn", &sandbox.arena, &paths, &error),
                 STATUS_OK);
    cr_assert_eq(paths.list.count, 3);
    for (size_t i = 0; i < 3; i++)
        cr_expect_str_eq(paths.list.items[i], sandbox_path(&sandbox, names[2 - i]));
}
