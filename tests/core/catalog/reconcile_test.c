#include "core/catalog/source_table.h"
#include "tests/support/catalog.h"

#define STREAMS "config: {edition: 3}\nstreams:\n"
#define ALL_TODOS "  all: {query: SELECT * FROM todos}\n"
#define OPEN_TODOS "  open: {query: SELECT * FROM todos WHERE done = 0}\n"
#define MY_LISTS                                                                                   \
    "  lists:\n    query: SELECT * FROM lists WHERE id IN "                                        \
    "(SELECT list FROM todos WHERE owner = auth.user_id())\n"
#define TOUCHED "event_definitions:\n  touched: {payloads: [SELECT id FROM todos]}\n"

static struct fixture f;

static void set_up(void) { fixture_open(&f); }
static void tear_down(void) { fixture_close(&f); }

TestSuite(reconcile, .init = set_up, .fini = tear_down);

static struct source_tables reconcile(struct stored_config config, enum table_origin origin)
{
    struct source_tables in_use;
    assert_ok(&f, source_tables_reconcile(&f.context, &(struct stored_configs){&config, 1},
                                          TEXT("todos"), origin, &f.arena, &in_use));
    return in_use;
}

static struct source_tables stored(void)
{
    struct source_tables tables;
    assert_ok(&f, source_tables_load(&f.context, 1, &f.arena, &tables));
    return tables;
}

/* "#1 b1 b2 e1; #2 l1": each table's number, and its bucket, lookup and event ids. */
static const char *show(struct source_tables tables)
{
    struct buffer out = {.arena = &f.arena};
    vector_each (table, &tables) {
        buffer_format(&out, "%s#%d", out.size ? "; " : "", table->id.bytes[OID_BYTES - 1]);
        for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
            vector_each (id, &table->ids.of[kind])
                buffer_format(&out, " %c%d", "ble"[kind], (int)*id);
    }
    return buffer_text(&out).data;
}

Test(reconcile, a_config_with_only_a_new_event_gets_one_event_only_table)
{
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS), TABLE_KNOWN_EMPTY);
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS MY_LISTS), TABLE_KNOWN_EMPTY);

    struct source_tables in_use = reconcile(
        fixture_deploy(&f, "config: {edition: 3}\nstreams: {}\n" TOUCHED), TABLE_MET_AT_START);

    cr_assert_str_eq(show(in_use), "#3 e1");
    cr_expect_not(memberships_keep_rows(&in_use.items[0].ids));
    cr_expect_not(in_use.items[0].snapshot_done);
    cr_expect_str_eq(show(stored()), "#1 b1; #2 l1; #3 e1");
}

Test(reconcile, an_event_stays_with_one_table)
{
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS TOUCHED), TABLE_KNOWN_EMPTY);
    struct stored_config next = fixture_deploy(&f, STREAMS ALL_TODOS MY_LISTS TOUCHED);

    cr_expect_str_eq(show(reconcile(next, TABLE_MET_AT_START)), "#1 b1 e1; #2 l1");
    cr_expect_str_eq(show(reconcile(next, TABLE_MET_AT_START)), "#1 b1 e1; #2 l1");
    cr_expect_str_eq(show(stored()), "#1 b1 e1; #2 l1");
}

Test(reconcile, configs_loaded_together_each_have_their_own_event)
{
    fixture_deploy_active(&f, STREAMS ALL_TODOS TOUCHED);
    fixture_deploy(&f, STREAMS ALL_TODOS OPEN_TODOS TOUCHED);
    struct replication_stream stream;
    struct stored_configs configs;
    assert_ok(&f, stream_load(&f.context, 1, &f.arena, &stream));
    assert_ok(&f, configs_load_live(&f.context, &stream, &f.arena, &configs));

    cr_assert_eq(configs.count, 2);
    cr_expect_neq(rules_find(configs.items[0].rules, DEFINITION_EVENT, TEXT("touched")),
                  rules_find(configs.items[1].rules, DEFINITION_EVENT, TEXT("touched")));
    vector_each (config, &configs) {
        const struct mapped_definition *event =
            mapping_by_id(&config->mappings[DEFINITION_EVENT], 1);
        cr_assert_not_null(event);
        cr_expect_eq(event->name.data,
                     config->rules->definitions[DEFINITION_EVENT].items[0]->name.data);
    }
}

Test(reconcile, a_copy_of_a_table_has_an_equal_but_separate_set_of_events)
{
    struct source_tables original =
        reconcile(fixture_deploy(&f, STREAMS ALL_TODOS TOUCHED), TABLE_KNOWN_EMPTY);
    struct source_table copy = original.items[0];
    copy.ids = memberships_minus(&f.arena, &copy.ids, &(struct memberships){0});
    cr_assert_str_eq(show((struct source_tables){&copy, 1}), "#1 b1 e1");

    copy.ids.of[DEFINITION_EVENT].items[0] = 2;
    cr_expect_str_eq(show(original), "#1 b1 e1");
}

Test(reconcile, a_finished_table_is_narrowed_in_memory_only)
{
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS OPEN_TODOS), TABLE_KNOWN_EMPTY);
    cr_expect_str_eq(
        show(reconcile(fixture_deploy_active(&f, STREAMS OPEN_TODOS), TABLE_MET_AT_START)),
        "#1 b2");
    cr_expect_str_eq(show(stored()), "#1 b1 b2");
}

Test(reconcile, an_unfinished_table_is_narrowed_in_storage)
{
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS OPEN_TODOS), TABLE_MET_AT_START);
    cr_expect_str_eq(
        show(reconcile(fixture_deploy_active(&f, STREAMS OPEN_TODOS), TABLE_MET_AT_START)),
        "#1 b2");
    cr_expect_str_eq(show(stored()), "#1 b2");
}

Test(reconcile, an_unfinished_table_holds_back_the_config_that_uses_it)
{
    reconcile(fixture_deploy_active(&f, STREAMS ALL_TODOS), TABLE_MET_AT_START);
    struct served served;
    assert_ok(&f, served_load(&f.context, &f.arena, &served));
    cr_expect_eq(served.stream, 1);
    cr_expect_not(served_has_checkpoint(&served));
}

Test(reconcile, a_table_that_nothing_reads_gets_no_record)
{
    struct stored_config config = fixture_deploy(&f, STREAMS "  s: {query: SELECT * FROM lists}\n");
    cr_expect_eq(reconcile(config, TABLE_MET_AT_START).count, 0);
    cr_expect_eq(stored().count, 0);
}

Test(reconcile, an_id_that_two_tables_hold_is_refused)
{
    struct stored_config config = fixture_deploy(&f, STREAMS ALL_TODOS);
    struct source_table twin = reconcile(config, TABLE_KNOWN_EMPTY).items[0];
    twin.id = oid_after(twin.id);
    struct transaction transaction = transaction_new(&f.arena);
    source_table_put(&twin, &f.arena, &transaction);
    assert_ok(&f, store_apply(&f.context, &transaction));

    struct source_tables in_use;
    cr_assert_eq(source_tables_reconcile(&f.context, &(struct stored_configs){&config, 1},
                                         TEXT("todos"), TABLE_KNOWN_EMPTY, &f.arena, &in_use),
                 STATUS_REFUSED);
    cr_expect_str_eq(f.error.code, "overlapping-tables");
}

Test(reconcile, progress_keeps_the_type_of_the_last_key)
{
    struct source_table table =
        reconcile(fixture_deploy(&f, STREAMS ALL_TODOS), TABLE_MET_AT_START).items[0];
    table.last_key = item_i32(0);
    table.replicated_count = 6000;
    struct transaction transaction = transaction_new(&f.arena);
    source_table_put(&table, &f.arena, &transaction);
    assert_ok(&f, store_apply(&f.context, &transaction));

    struct source_table loaded = stored().items[0];
    cr_expect(item_equal(loaded.last_key, item_i32(0)));
    cr_expect_eq(loaded.replicated_count, 6000);
}
