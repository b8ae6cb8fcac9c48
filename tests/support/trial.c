#include "tests/support/trial.h"

#include "tests/support/fixture.h"

void trial_close(struct trial *trial)
{
    evaluation_free(&trial->evaluation);
    vector_free(&trial->puts);
    vector_free(&trial->entries);
    arena_free(&trial->arena);
}

enum status trial_try(struct trial *trial, struct text yaml)
{
    trial->puts.count = trial->entries.count = 0;
    evaluation_reset(&trial->evaluation);
    return rules_compile(&trial->arena, yaml, &trial->rules, &trial->error);
}

const struct rules *trial_load(struct trial *trial, const char *yaml)
{
    enum status status = trial_try(trial, text_of(yaml));
    cr_assert_eq(status, STATUS_OK, "%s\nline %d: %s", yaml, trial->error.line,
                 trial->error.message);
    return trial->rules;
}

const char *trial_config(struct trial *trial, int edition, const char *query)
{
    if (edition == 1)
        return text_format(&trial->arena,
                           "bucket_definitions:\n  s:\n    data:\n    - |\n      %s\n", query)
            .data;
    return text_format(&trial->arena,
                       "config: {edition: %d}\nstreams:\n  s:\n    auto_subscribe: true\n"
                       "    query: |\n      %s\n",
                       edition, query)
        .data;
}

void trial_add(struct trial *trial, struct text table, struct text row)
{
    struct evaluation *evaluation = &trial->evaluation;
    trial->failure = NULL;
    vector_each (bucket, &trial->rules->definitions[DEFINITION_BUCKET]) {
        evaluate_bucket(evaluation, *bucket, table, row);
        vector_each (put, &evaluation->puts)
            vector_push(&trial->puts, (struct trial_put){*bucket, *put});
        if (evaluation->failure) trial->failure = evaluation->failure;
    }
    vector_each (lookup, &trial->rules->definitions[DEFINITION_LOOKUP]) {
        evaluate_lookup(evaluation, *lookup, table, row);
        vector_each (entry, &evaluation->entries)
            vector_push(&trial->entries, (struct trial_entry){*lookup, *entry});
        if (evaluation->failure) trial->failure = evaluation->failure;
    }
}

void trial_add_json(struct trial *trial, const char *table, const char *json)
{
    trial_add(trial, text_of(table), document_from_json(&trial->arena, "%s", json));
}

static enum status find_entries(void *closure, const struct definition *lookup, struct text key,
                                document_list *rows)
{
    const struct trial *trial = closure;
    vector_each (stored, &trial->entries) {
        if (stored->lookup != lookup || !text_equal(stored->entry.lookup, key)) continue;
        for (struct doc_cursor row = doc_fields(stored->entry.parameters); doc_next(&row);)
            vector_push(rows, row.item.bytes);
    }
    return STATUS_OK;
}

static struct text bucket_name(struct trial *trial, const struct definition *bucket,
                               struct text key)
{
    return text_format(&trial->arena, "%s%.*s", bucket->name.data, TEXT_ARGS(key));
}

text_list trial_buckets(struct trial *trial, struct request request)
{
    request.lookup = find_entries;
    request.closure = trial;
    request.max_buckets = request.max_lookup_results = 1000;
    cr_assert_eq(request_buckets(&trial->arena, trial->rules, &request, &trial->result), STATUS_OK);

    text_list all = {.arena = &trial->arena}, distinct = all;
    vector_each (bucket, &trial->result.buckets)
        vector_push(&all, bucket_name(trial, bucket->definition, bucket->key));
    text_list_sort(&all);
    vector_each (name, &all)
        if (name == all.items || !text_equal(name[-1], name[0])) vector_push(&distinct, *name);
    return distinct;
}

const char *trial_names(struct trial *trial, enum definition_kind kind)
{
    text_list names = {.arena = &trial->arena};
    vector_each (definition, &trial->rules->definitions[kind])
        vector_push(&names, (*definition)->name);
    return text_list_join(&trial->arena, &names, " ").data;
}

const char *trial_put_buckets(struct trial *trial)
{
    text_list names = {.arena = &trial->arena};
    vector_each (stored, &trial->puts)
        vector_push(&names, bucket_name(trial, stored->bucket, stored->put.key));
    return text_list_join(&trial->arena, &names, " ").data;
}

const char *trial_user_buckets(struct trial *trial, const char *token)
{
    text_list names = trial_buckets(trial, (struct request){.token = text_of(token)});
    return text_list_join(&trial->arena, &names, " ").data;
}
