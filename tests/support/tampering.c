#include "tests/support/tampering.h"

#include <stddef.h>

void tamper_show(struct tampered_run *run, const struct run_event *event)
{
    struct listener *checks = checker_listener(run->checker);
    checks->see(checks, event);
}

static bool see(struct listener *self, const struct run_event *event)
{
    struct tampered_run *run = (struct tampered_run *)self;
    run->world = event->world;
    if (run->has_begun && run->tampering->filter)
        run->tampering->filter(run, event);
    else
        tamper_show(run, event);
    const struct violation *violations;
    return checker_violations(run->checker, &violations) == 0;
}

static void begin_command(struct row_sink *self, const struct statement *statement)
{
    struct tampered_run *run = (void *)((char *)self - offsetof(struct tampered_run, sink));
    if (!text_is(statement->name, "costs")) return;
    if (run->tampering->act) run->tampering->act(run);
    run->has_begun = true;
}

/* Gives what the checks said of the first violation, or "" if there was none. */
static const char *replay(unsigned evidence, const struct tampering *tampering, struct arena *arena)
{
    struct tampered_run run = {
        {see}, {.begin = begin_command}, tampering, .checker = checker_new(evidence, false)};
    struct run_options options = {.no_checks = true, .sink = &run.sink, .listener = &run.listener};
    struct error error;
    struct scenario scenario;
    struct runner *runner;
    struct run_outcome outcome;
    cr_assert_eq(scenario_parse("test", text_of(tampering->scenario), arena, &scenario, &error),
                 STATUS_OK, "%s", error.message);
    cr_assert_eq(runner_open(NULL, false, &runner, &error), STATUS_OK, "%s", error.message);
    enum status status = runner_run(runner, &scenario, &options, &outcome);

    const struct violation *first;
    const char *said = "";
    if (checker_violations(run.checker, &first))
        said = text_format(arena, "%s: %s\n%s", invariant_name(first->invariant),
                           first->message.data, first->evidence.data)
                   .data;
    else
        cr_expect_eq(status, STATUS_OK, "line %d: %s", outcome.error.line, outcome.error.message);
    checker_free(run.checker);
    cr_expect_eq(runner_close(runner, &error), STATUS_OK);
    arena_free(&run.arena);
    return said;
}

bool is_caught_with(unsigned evidence, struct tampering tampering)
{
    struct arena arena = {0};
    bool is_caught = replay(evidence, &tampering, &arena)[0] != '\0';
    arena_free(&arena);
    return is_caught;
}

void expect_caught(struct tampering tampering, enum invariant invariant, const char *words)
{
    struct arena arena = {0};
    cr_expect_str_empty(
        replay(EVIDENCE_ALL, &(struct tampering){.scenario = tampering.scenario}, &arena));
    const char *said = replay(EVIDENCE_ALL, &tampering, &arena), *name = invariant_name(invariant);
    if (!words)
        cr_expect_str_empty(said, "a false alarm: %s", said);
    else
        cr_expect(text_starts_with(text_of(said), text_of(name)) && strstr(said, words),
                  "wanted %s: ...%s...\nbut got: %s", name, words, said);
    arena_free(&arena);
}

struct collection tamper_collection(const char *name)
{
    struct collection collection;
    cr_assert(collection_parse(text_of(name), &collection), "%s", name);
    return collection;
}

struct documents tamper_read(struct tampered_run *run, const char *collection)
{
    struct backend *storage = run->world->in_use->context.backend;
    struct scan scan = {.collection = tamper_collection(collection)};
    struct documents found;
    struct error error;
    cr_assert_eq(storage->methods->scan(storage, &scan, &run->arena, &found, &error), STATUS_OK);
    return found;
}

void tamper_step(struct tampered_run *run, enum activity activity, struct run_event event)
{
    struct instance *instance = run->world->in_use;
    struct actor actor = {activity, .max_op = INT64_MAX};
    instance_emit(instance, (struct run_event){EVENT_STEP_BEGIN, .actor = &actor});
    instance_emit(instance, event);
    instance_emit(instance, (struct run_event){.kind = EVENT_STEP_END});
}

void tamper_apply(struct tampered_run *run, enum activity activity,
                  const struct transaction *transaction)
{
    tamper_apply_unseen(run, transaction);
    tamper_step(run, activity, (struct run_event){EVENT_APPLY, .transaction = transaction});
}

void tamper_apply_unseen(struct tampered_run *run, const struct transaction *transaction)
{
    struct backend *storage = run->world->in_use->context.backend;
    struct error error;
    cr_assert_eq(storage->methods->apply(storage, transaction, &error), STATUS_OK, "%s",
                 error.message);
}

struct text document_with(struct arena *arena, struct text document, const char *path,
                          struct bson_item value)
{
    const char *dot = strchr(path, '.');
    struct text name = {path, dot ? (size_t)(dot - path) : strlen(path)};
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    for (struct doc_cursor field = doc_fields(document); doc_next(&field);) {
        struct bson_item item = field.item;
        if (text_equal(field.name, name) && dot)
            item.bytes = document_with(arena, item.bytes, dot + 1, value);
        else if (text_equal(field.name, name))
            item = value;
        doc_put_named(&out, field.name, item);
    }
    if (doc_field(document, name).type == ITEM_MISSING) doc_put_named(&out, name, value);
    return doc_end(&out, start);
}

void change_stored_document(struct tampered_run *run)
{
    const struct stored_change *change = run->tampering->argument;
    struct collection collection = tamper_collection(change->collection);
    struct documents found = tamper_read(run, change->collection);
    cr_assert_lt(change->index, found.count);
    struct text document = found.items[change->index];
    if (change->path) {
        struct bson_item value =
            doc_get(document_from_json(&run->arena, "{'v': %s}", change->json), "v");
        if (value.type == ITEM_INT32 && doc_get(document, change->path).type != ITEM_INT32)
            value.type = ITEM_INT64;
        document = document_with(&run->arena, document, change->path, value);
    }
    struct transaction transaction = transaction_new(&run->arena);
    transaction_add(&transaction, change->path ? WRITE_REPLACE : WRITE_DELETE, &collection,
                    document);
    if (change->unseen)
        tamper_apply_unseen(run, &transaction);
    else
        tamper_apply(run, ACTIVITY_COMPACT, &transaction);
}

void mistune(struct tampered_run *run)
{
    const char *words = run->tampering->argument, *value = strchr(words, '=') + 1;
    struct setting setting;
    struct error error;
    cr_assert_eq(setting_parse((struct text){words, (size_t)(value - 1 - words)}, text_of(value),
                               &setting, &error),
                 STATUS_OK, "%s", error.message);
    struct service_port *service = run->world->in_use->service;
    service->methods->set(service, setting);
}

void miswrite_field(struct tampered_run *run, const struct run_event *event)
{
    const struct miswrite *wrong = run->tampering->argument;
    struct transaction changed = transaction_new(&run->arena);
    struct run_event shown = *event;
    if (event->kind == EVENT_APPLY) {
        vector_each (each, &event->transaction->writes) {
            struct write write = *each;
            if (doc_get(write.document, wrong->path).type != ITEM_MISSING)
                write.document =
                    document_with(&run->arena, write.document, wrong->path, wrong->value);
            vector_push(&changed.writes, write);
        }
        shown.transaction = &changed;
    }
    tamper_show(run, &shown);
}
