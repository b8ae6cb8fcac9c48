/* Service configs, sync configs and their SQL: compiling, comparing, and evaluating on a row and on
 * a request. */
#include "core/base/utf8.h"
#include "core/rules/compiled.h"
#include "core/rules/evaluate.h"
#include "core/rules/request.h"
#include "sim/check/reference/reference.h"
#include "sim/run/config_file.h"
#include "tests/fuzz/target.h"

/* Columns that the seeds name, with a value of each type. */
static struct text sample_row(struct arena *arena)
{
    struct buffer out = {.arena = arena};
    size_t row = doc_begin(&out);
    doc_put(&out, "id", item_string(TEXT("a")));
    doc_put(&out, "name",
            item_string(TEXT("Stra\xc3\x9f"
                             "e \xf0\x9f\x8e\x89")));
    doc_put(&out, "user_id", item_string(TEXT("ana")));
    doc_put(&out, "n", item_i64(INT64_MIN));
    doc_put(&out, "price", item_real(1e308));
    doc_put(&out, "tags", item_string(TEXT("[1,\"x\",{\"k\":[2.5,null]}]")));
    doc_put(&out, "at", item_string(TEXT("2026-01-01T00:00:00Z")));
    doc_put(&out, "bytes", item_binary(TEXT("\0\xff")));
    doc_put(&out, "gone", item_null());
    return doc_end(&out, row);
}

static void evaluate(const struct definition *definition, struct text row)
{
    struct evaluation evaluation = {0};
    vector_each (pattern, &definition->tables) {
        struct text table = pattern->name;
        if (definition->kind == DEFINITION_BUCKET)
            evaluate_bucket(&evaluation, definition, table, row);
        else if (definition->kind == DEFINITION_LOOKUP)
            evaluate_lookup(&evaluation, definition, table, row);
        else
            evaluate_event(&evaluation, definition, EVENTS_LATER, table, row);
    }
    evaluation_free(&evaluation);
}

/* Every lookup has two equal results, so that chains of lookups go on and limits are met. */
static enum status find_two(void *closure, const struct definition *lookup, struct text key,
                            document_list *rows)
{
    (void)closure, (void)key;
    struct buffer out = {.arena = rows->arena};
    size_t start = doc_begin(&out);
    vector_each (output, &lookup->evaluators.items[0]->outputs)
        doc_put(&out, output->name.data, item_i64(1));
    struct text result = doc_end(&out, start);
    for (int i = 0; i < 2; i++) vector_push(rows, result);
    return STATUS_OK;
}

static void interpret(struct arena *arena, struct text yaml, struct text row,
                      const struct request *request)
{
    const struct ref_config *config = ref_config_read(arena, yaml.data);
    if (!config) return;
    struct past_row only = {.newest = &(struct past_version){.bson = row}};
    struct past_table table = {TEXT("items"), .rows.arena = arena};
    struct source_history history = {.tables.arena = arena};
    map_add(&table.rows, TEXT("a"), NULL)->value = &only;
    map_add(&history.tables, table.name, NULL)->value = &table;
    struct reference reference = {&history, .budget = 10000};
    reference_run(&reference, config, request, 0, &(struct ref_result){0});
    reference_free(&reference);
}

static void use(const struct rules *rules, struct text yaml, struct arena *arena)
{
    const struct rules *twin;
    struct error error;
    REQUIRE(rules_compile(arena, yaml, &twin, &error) == STATUS_OK);
    struct text row = sample_row(arena);
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        for (size_t i = 0; i < rules->definitions[kind].count; i++) {
            const struct definition *definition = rules->definitions[kind].items[i];
            REQUIRE(definition_same(definition, twin->definitions[kind].items[i], EVENTS_DRAFT));
            evaluate(definition, row);
        }
    }
    const struct request request = {.token = TEXT("{\"sub\":\"ana\",\"tags\":[1,\"x\"]}"),
                                    .connection = TEXT("{\"id\":2.5,\"tags\":[[],null]}"),
                                    .max_buckets = 2,
                                    .max_lookup_results = 3,
                                    .lookup = find_two};
    struct request_result result;
    REQUIRE(request_buckets(arena, rules, &request, &result) == STATUS_OK);
    request_refusal(arena, &request, &result, &error);
    interpret(arena, rules->config->text, row, &request);
}

/* An input that begins with SELECT is one query, tried in each place where one may stand. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const frames[] = {
        "bucket_definitions:\n  b:\n    parameters: SELECT 1 AS id\n    data:\n      - |\n        ",
        "bucket_definitions:\n  b:\n    data: []\n    parameters:\n      - |\n        ",
        "config:\n  edition: 3\nstreams:\n  s:\n    auto_subscribe: true\n    query: |\n      ",
    };
    struct text input = {(const char *)data, size};
    bool is_query = text_starts_with(input, TEXT("SELECT"));
    for (size_t i = 0; i < (is_query ? COUNT_OF(frames) : 1); i++) {
        struct arena arena = {0};
        struct buffer yaml = {.arena = &arena};
        if (is_query) buffer_string(&yaml, frames[i]);
        buffer_append(&yaml, input);
        const struct rules *rules;
        struct error error;
        struct config_file file = {.yaml = buffer_text(&yaml)};
        /* The reader of files lets only UTF-8 through. */
        if (utf8_valid_prefix(file.yaml) == file.yaml.size)
            config_file_open(&arena, file.yaml, NULL, &file, &error);
        if (accepted(rules_compile(&arena, file.yaml, &rules, &error), &error))
            use(rules, file.yaml, &arena);
        arena_free(&arena);
    }
    return 0;
}
