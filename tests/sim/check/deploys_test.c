/* `deploy` and `once`, each broken by hand. */
#include "tests/support/tampering.h"

#define HEAD "config: {edition: 3, storage_version: 3}\n"
#define ITEMS "  items: {auto_subscribe: true, query: SELECT * FROM items}\n"
#define NOTES "  notes: {auto_subscribe: true, query: SELECT * FROM notes}\n"
#define EVENT(filter)                                                                              \
    "event_definitions:\n  done:\n    payloads:\n"                                                 \
    "      - SELECT user_id, checkpoint FROM marks" filter "\n"

/* Config two keeps bucket 1 and adds bucket 2; three keeps neither. */
#define ACTIVE                                                                                     \
    "config one <<YAML\n" HEAD "streams:\n" ITEMS "YAML\n"                                         \
    "config two <<YAML\n" HEAD "streams:\n" ITEMS NOTES "YAML\n"                                   \
    "config three <<YAML\n" HEAD "streams:\n" NOTES "YAML\n"                                       \
    "put items a\nput notes n\ndeploy one\n"
#define HELD ACTIVE "deploy two hold\ncosts\n"

#define EVENTS                                                                                     \
    "config one <<YAML\n" HEAD "streams: {}\n" EVENT(                                              \
        "") "YAML\n"                                                                               \
            "config two <<YAML\n" HEAD "streams: {}\n" EVENT(                                      \
                " WHERE ok = 1") "YAML\n"                                                          \
                                 "put marks m user_id=u checkpoint=5\ndeploy one\n"

Test(deploy, follows_the_states_of_configs)
{
    expect_caught(STORED_CHANGE(HELD, "sync_rules", 0, "sync_configs.1.state", "'ACTIVE'"),
                  INVARIANT_DEPLOY,
                  "config 2 was activated while its snapshot of notes was unfinished");
    expect_caught(STORED_CHANGE(HELD, "sync_rules", 0, "sync_configs.0.state", "'PROCESSING'"),
                  INVARIANT_DEPLOY, "no successor");
    expect_caught(STORED_CHANGE(ACTIVE "deploy two\ncosts\n", "sync_rules", 0,
                                "sync_configs.0.state", "'PROCESSING'"),
                  INVARIANT_DEPLOY, "config 1 came back to life");
    expect_caught(STORED_CHANGE(HELD, "sync_rules", 0, "sync_configs", "[]"), INVARIANT_DEPLOY,
                  "removed from its replication stream while it was live");
}

Test(deploy, follows_checkpoints)
{
    expect_caught(STORED_CHANGE(HELD, "sync_rules", 0, "sync_configs.0.last_checkpoint", "0"),
                  INVARIANT_DEPLOY, "the checkpoint fell from op 1");
    expect_caught(STORED_CHANGE(HELD, "sync_rules", 0, "sync_configs.0.last_checkpoint", "9"),
                  INVARIANT_DEPLOY, "checkpoint 9 is above the highest stored op id, 1");
}

/* The stored gate is wiped behind the checks' back, and they still know where it was. */
Test(deploy, knows_where_a_snapshot_ended)
{
    expect_caught(
        STORED_CHANGE(
            ACTIVE "deploy two hold\nput notes x\nput notes y\nsnapshot\ncosts\ncommit changes=1\n",
            "sync_rules", 0, "sync_configs.1.no_checkpoint_before", "null", true),
        INVARIANT_DEPLOY, "where its snapshot ended");
}

Test(deploy, follows_source_tables)
{
    expect_caught(STORED_CHANGE(HELD, "source_table_1", 0, "bucket_data_source_ids", "['1', '2']"),
                  INVARIANT_DEPLOY, "a source table of items gained bucket id 2");
    expect_caught(STORED_CHANGE(HELD, "source_table_1", 0, "bucket_data_source_ids", "[]"),
                  INVARIANT_DEPLOY, "lost bucket id 1, which the active config still uses");
    expect_caught(STORED_CHANGE(HELD, "source_table_1", 0, "snapshot_done", "false"),
                  INVARIANT_DEPLOY, "is to be snapshotted again");
    expect_caught(
        STORED_CHANGE(HELD, "source_table_1", 0, "_id", "{'$oid': 'aa0000000000000000000009'}"),
        INVARIANT_DEPLOY, "which another one covers");
    expect_caught(STORED_CHANGE(HELD, "source_table_1", 0, .path = NULL), INVARIANT_DEPLOY,
                  "was dropped with bucket id 1");
}

struct other_id {
    const char *path, *id;
};

static void show_another_id(struct tampered_run *run, const struct run_event *event)
{
    const struct other_id *other = run->tampering->argument;
    if (event->kind != EVENT_APPLY) {
        tamper_show(run, event);
        return;
    }
    struct transaction transaction = transaction_new(&run->arena);
    vector_each (write, &event->transaction->writes) {
        struct text document = write->document;
        if (write->collection.kind == COLLECTION_SYNC_CONFIG)
            document =
                document_with(&run->arena, document, other->path, item_string(text_of(other->id)));
        transaction_add(&transaction, write->kind, &write->collection, document);
    }
    struct run_event copy = *event;
    copy.transaction = &transaction;
    tamper_show(run, &copy);
}

#define WITH_ID(text, path, id)                                                                    \
    ((struct tampering){text, NULL, show_another_id, &(struct other_id){"rule_mapping." path, id}})

Test(deploy, follows_mappings)
{
    expect_caught(WITH_ID(ACTIVE "costs\ndeploy two\n", "definitions.items|0", "7"),
                  INVARIANT_DEPLOY, "bucket items|0 was given id 7, although it is unchanged");
    expect_caught(WITH_ID(ACTIVE "costs\ndeploy two\n", "definitions.notes|0", "1"),
                  INVARIANT_DEPLOY, "which another definition has too");
    expect_caught(WITH_ID(ACTIVE "costs\ndeploy three\n", "definitions.notes|0", "1"),
                  INVARIANT_DEPLOY, "which is not new");
    expect_caught(WITH_ID(ACTIVE "costs\ndeploy two\n", "definitions.notes|0", "9"),
                  INVARIANT_DEPLOY, "although the one before it is free");
    expect_caught(
        WITH_ID(
            "config c <<Y\nbucket_definitions:\n  b: {data: [SELECT * FROM t]}\n"
            "  a: {data: [SELECT * FROM u]}\n  c: {data: [SELECT * FROM v]}\nY\ncosts\ndeploy c\n",
            "definitions.b", "4"),
        INVARIANT_DEPLOY, "which is not its place by name");
    expect_caught(WITH_ID(EVENTS "costs\ndeploy two\n", "events.done", "1"), INVARIANT_DEPLOY,
                  "which it had before it was changed");
    expect_caught(STORED_CHANGE(HELD, "sync_config", 0, "rule_mapping.definitions.items|0", "'5'"),
                  INVARIANT_DEPLOY, "changed after its deploy");
}

static void drop_or_create(struct tampered_run *run)
{
    const char *order = run->tampering->argument;
    struct instance *instance = run->world->in_use;
    struct collection collection = tamper_collection(order + 1);
    bool drops = order[0] == '-';
    cr_assert_eq((drops ? store_drop : store_create)(&instance->context, &collection), STATUS_OK);
    tamper_step(run, ACTIVITY_REPLICATE,
                (struct run_event){drops ? EVENT_DROP : EVENT_CREATE, .collection = &collection});
}

static void hide_drops(struct tampered_run *run, const struct run_event *event)
{
    if (event->kind != EVENT_DROP) tamper_show(run, event);
}

static void hide_writes(struct tampered_run *run, const struct run_event *event)
{
    const enum collection_kind *kind = run->tampering->argument;
    bool hidden =
        event->kind == EVENT_APPLY && event->transaction->writes.items[0].collection.kind == *kind;
    if (!hidden) tamper_show(run, event);
}

#define REPLACED ACTIVE "deploy three\n"
#define UNDONE(kind)                                                                               \
    ((struct tampering){REPLACED "costs\ncleanup\n", NULL, hide_writes,                            \
                        &(enum collection_kind){kind}})

Test(deploy, follows_cleanup)
{
    expect_caught((struct tampering){HELD, drop_or_create, NULL, "-bucket_data_1_1"},
                  INVARIANT_DEPLOY, "bucket_data_1_1 was dropped, although a live config uses it");
    expect_caught(
        (struct tampering){REPLACED "cleanup\ncosts\n", drop_or_create, NULL, "+bucket_data_1_1"},
        INVARIANT_DEPLOY, "bucket_data_1_1 was created, although no config uses it");
    expect_caught((struct tampering){REPLACED "costs\ncleanup\n", .filter = hide_drops},
                  INVARIANT_DEPLOY, "has outlived the cleanup");
    expect_caught(UNDONE(COLLECTION_SOURCE_TABLE), INVARIANT_DEPLOY, "still has bucket id 1");
    expect_caught(UNDONE(COLLECTION_BUCKET_STATE), INVARIANT_DEPLOY,
                  "the state of bucket items|0.1.1[] has outlived");
    expect_caught(UNDONE(COLLECTION_SYNC_RULES), INVARIANT_DEPLOY,
                  "config 1, stopped before it began, is still there");
}

#define CUSTOM                                                                                     \
    EVENTS "checkpoint-mode custom event=done\nput marks m user_id=u checkpoint=6\ncommit\n"

Test(deploy, wants_custom_checkpoints_from_the_served_event)
{
    expect_caught(STORED_CHANGE(CUSTOM "deploy two hold\nqueue-checkpoint u 9 event_id=2\nflush\n"
                                       "client u\ncosts\nsync u\n",
                                "custom_checkpoint_requests_1_1", 0, "checkpoint", "9", true),
                  INVARIANT_DEPLOY, "written by: event id 2");
    expect_caught(STORED_CHANGE(CUSTOM "costs\ncustom-checkpoint u\n",
                                "custom_checkpoint_requests_1_1", 0, "checkpoint", "7", true),
                  INVARIANT_STATE,
                  "custom checkpoint 7, which the served config's event never wrote");
}

Test(progress, wants_the_stored_custom_checkpoint)
{
    expect_caught(STORED_CHANGE(CUSTOM "client u\nsync u\ncosts\nsettle\n",
                                "custom_checkpoint_requests_1_1", 0, "checkpoint", "7", true),
                  INVARIANT_PROGRESS, "custom checkpoint 7 never reached client u");
}

enum misfire { TWICE, MUTE, UNSAVED, AS_SNAPSHOT, UNDER_ANOTHER_ID };

static void misfire(struct tampered_run *run, const struct run_event *event)
{
    enum misfire how = *(const enum misfire *)run->tampering->argument;
    bool is_notice = event->kind == EVENT_NOTICE;
    if (is_notice && how == UNSAVED && event->notice->kind == NOTICE_CHANGE_SAVED) return;
    if (!is_notice || event->notice->kind != NOTICE_EVENT_FIRED) {
        tamper_show(run, event);
        return;
    }
    struct notice notice = *event->notice;
    struct run_event copy = *event;
    copy.notice = &notice;
    if (how == AS_SNAPSHOT) notice.event.lsn = 0;
    if (how == UNDER_ANOTHER_ID) notice.event.id++;
    if (how == TWICE) tamper_show(run, &copy);
    if (how != MUTE && how != UNSAVED) tamper_show(run, &copy);
}

Test(once, finds_each_misfire)
{
    const char *const words[] = {
        [TWICE] = "event done (id 1) fired twice for one change to row k of marks",
        [MUTE] = "did not fire for row k of marks",
        [UNSAVED] = "never fired for row k of marks",
        [AS_SNAPSHOT] = "needs no snapshot",
        [UNDER_ANOTHER_ID] = "is in no config of the job",
    };
    for (enum misfire how = TWICE; how <= UNDER_ANOTHER_ID; how++)
        expect_caught(
            (struct tampering){EVENTS "costs\nput marks k\ncommit\n", NULL, misfire, &how},
            INVARIANT_ONCE, words[how]);
}

Test(once, allows_repeats_across_a_restart)
{
    expect_caught((struct tampering){.scenario =
                                         EVENTS "events\nput marks k\nfail error\ncommit\ncommit\n"
                                                "events\n> id=k\n> id=k\n"},
                  INVARIANT_ONCE, NULL);
}

Test(progress, wants_a_custom_checkpoint_that_storage_has_lost)
{
    expect_caught(STORED_CHANGE(CUSTOM "client u\ncosts\nsync u\nsettle\n",
                                "custom_checkpoint_requests_1_1", 0, .unseen = true),
                  INVARIANT_PROGRESS, "custom checkpoint 6 never reached client u");
}

Test(once, wants_a_snapshot_to_fire_for_every_row)
{
    expect_caught(
        (struct tampering){EVENTS "costs\ndeploy two\n", NULL, misfire, &(enum misfire){MUTE}},
        INVARIANT_ONCE, "event done (id 2) was not fired by its snapshot for row m of marks");
}

static void rename_the_event(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    struct notice notice;
    if (copy.kind == EVENT_NOTICE && copy.notice->kind == NOTICE_EVENT_FIRED) {
        notice = *copy.notice;
        notice.event.name = TEXT("other");
        copy.notice = &notice;
    }
    tamper_show(run, &copy);
}

Test(state, lets_one_event_write_custom_checkpoints)
{
    expect_caught((struct tampering){CUSTOM "costs\nput marks m user_id=u checkpoint=7\ncommit\n",
                                     .filter = rename_the_event},
                  INVARIANT_STATE, "written by an event that is not the checkpoint event");
}

static void change_what_is_queued(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    struct notice notice;
    if (copy.kind == EVENT_NOTICE && copy.notice->kind == NOTICE_CUSTOM_QUEUED) {
        if (!run->tampering->argument) return;
        notice = *copy.notice;
        notice.custom.value = *(const int64_t *)run->tampering->argument;
        copy.notice = &notice;
    }
    tamper_show(run, &copy);
}

Test(state, wants_the_custom_checkpoint_that_the_payload_gives)
{
    const char *scenario = CUSTOM "costs\nput marks m user_id=u checkpoint=7\ncommit\n";
    expect_caught((struct tampering){scenario, NULL, change_what_is_queued, &(int64_t){3}},
                  INVARIANT_STATE,
                  "custom checkpoint 3 of user u is not what the event's payload gives");
    expect_caught((struct tampering){scenario, .filter = change_what_is_queued}, INVARIANT_STATE,
                  "for user u, but none was queued");
}
