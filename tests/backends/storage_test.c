#include <sqlite3.h>
#include <unistd.h>

#include "tests/support/fixture.h"
#include "tests/support/mongod.h"
#include "tests/support/program.h"

static struct error error;

SANDBOX_SUITE(storage);

static enum status try_to_open(const char *spec)
{
    struct storage *storage;
    enum status status = storage_open(spec, false, &storage, &error);
    storage_close(storage);
    return status;
}

static const char *file_spec(const char *name)
{
    return text_format(&sandbox.arena, "sqlite:%s", sandbox_path(&sandbox, name)).data;
}

static void store_rules(struct storage *storage, int count)
{
    const struct collection rules = {.kind = COLLECTION_SYNC_RULES};
    struct context context = {.error = &error};
    struct transaction transaction = transaction_new(&sandbox.arena);
    for (int i = 0; i < count; i++)
        transaction_add(&transaction, WRITE_INSERT, &rules,
                        document_from_json(&sandbox.arena, "{'_id': %d}", i));
    cr_assert_eq(storage_acquire(storage, &context.backend, &error), STATUS_OK);
    cr_assert_eq(store_create(&context, &rules), STATUS_OK);
    cr_assert_eq(store_apply(&context, &transaction), STATUS_OK);
    storage_release(storage, context.backend);
}

static int rules_in_file(const char *path)
{
    sqlite3 *connection;
    sqlite3_stmt *count;
    sqlite3_open_v2(path, &connection, SQLITE_OPEN_READONLY, NULL);
    sqlite3_prepare_v2(connection,
                       "SELECT count(*) FROM documents_0 JOIN collections ON collection = number "
                       "WHERE name = 'sync_rules'",
                       -1, &count, NULL);
    int found = sqlite3_step(count) == SQLITE_ROW ? sqlite3_column_int(count, 0) : -1;
    sqlite3_finalize(count);
    sqlite3_close(connection);
    return found;
}

Test(storage, each_backend_is_left_in_a_file_of_its_own)
{
    struct storage *storage;
    cr_assert_eq(storage_open(file_spec("kept.db"), false, &storage, &error), STATUS_OK);
    store_rules(storage, 3);
    store_rules(storage, 1);
    cr_expect_str_eq(storage_kept(storage, 1), sandbox_path(&sandbox, "kept.db.2"));
    cr_expect_null(storage_kept(storage, 2));
    storage_close(storage);
    cr_expect_eq(rules_in_file(sandbox_path(&sandbox, "kept.db")), 3);
    cr_expect_eq(rules_in_file(sandbox_path(&sandbox, "kept.db.2")), 1);
}

Test(storage, a_file_that_was_never_used_is_not_left)
{
    cr_expect_eq(try_to_open(file_spec("unused.db")), STATUS_OK);
    cr_expect_null(sandbox_read(&sandbox, "unused.db").data);
}

Test(storage, an_existing_file_is_never_overwritten)
{
    sandbox_write(&sandbox, "mine.db", TEXT("precious"));
    sandbox_write(&sandbox, "other.db-journal", TEXT("precious"));
    cr_expect_eq(try_to_open(file_spec("mine.db")), STATUS_BAD_INPUT);
    cr_expect(strstr(error.message, "mine.db exists"), "%s", error.message);
    cr_expect_eq(try_to_open(file_spec("other.db")), STATUS_BAD_INPUT);
    cr_expect_str_eq(sandbox_read(&sandbox, "mine.db").data, "precious");
    cr_expect_str_eq(sandbox_read(&sandbox, "other.db-journal").data, "precious");
}

Test(storage, a_name_that_is_special_to_sqlite_is_only_a_name)
{
    struct storage *storage;
    cr_assert_eq(chdir(sandbox.folder), 0);
    cr_assert_eq(storage_open("sqlite::memory:", false, &storage, &error), STATUS_OK);
    store_rules(storage, 2);
    storage_close(storage);
    cr_expect_eq(rules_in_file(sandbox_path(&sandbox, ":memory:")), 2);
}

Test(storage, a_malformed_spec_is_bad_input_and_keeps_its_secret)
{
    const char *const specs[] = {"",
                                 "sqlite:",
                                 "sqlite3",
                                 "postgres://me:hunter2@host/db",
                                 "mongodb://",
                                 "mongodb://me:hunter2@",
                                 "me:hunter2@host",
                                 file_spec("no/such/folder.db")};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        cr_expect_eq(try_to_open(specs[i]), STATUS_BAD_INPUT, "%s", specs[i]);
        cr_expect_null(strstr(error.message, "hunter2"), "%s", error.message);
    }
}

Test(storage, a_uri_is_shown_without_credentials_or_options)
{
    const char *const cases[][2] = {
        {"sqlite:a@b?c", "sqlite:a@b?c"},
        {"mongodb://a:1,b:2/db", "mongodb://a:1,b:2/db"},
        {"mongodb://me:p@ss/w@host/db?authSource=admin", "mongodb://***@host/db"},
        {"mongodb+srv://host/?tlsCertificateKeyFilePassword=x", "mongodb+srv://host/"},
        {"mongodb://host/?tlsCertificateKeyFilePassword=x@y", "mongodb://***"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer shown = {.arena = &sandbox.arena};
        storage_spec_redact(&shown, cases[i][0]);
        cr_expect_str_eq(buffer_text(&shown).data, cases[i][1]);
    }
}

/* The port is bound, so nothing else can answer there, but nobody listens. */
Test(storage, a_server_that_is_not_there_gets_advice)
{
    int port, bound = bind_loopback(&port);
    cr_assert_geq(bound, 0);
    const char *uri = text_format(&sandbox.arena, "mongodb://me:hunter2@127.0.0.1:%d", port).data;
    cr_expect_eq(try_to_open(uri), STATUS_ENVIRONMENT);
    cr_expect(strstr(error.message, "cannot reach MongoDB at mongodb://***@127.0.0.1:") &&
                  !strstr(error.message, "hunter2"),
              "%s", error.message);

    /* To the driver, this would be the host, with a database named by the rest of the password. */
    uri =
        text_format(&sandbox.arena, "mongodb://127.0.0.1:%d/hunter2@127.0.0.1:%d", port, port).data;
    cr_expect_eq(try_to_open(uri), STATUS_BAD_INPUT);
    cr_expect_null(strstr(error.message, "hunter2"), "%s", error.message);
    close(bound);
}
