#include "sim/run/engine.h"

#include "sim/host/process.h"
#include "sim/run/command.h"

enum { ROW_MAX_FIELDS = 16 };

/* The command that is running. */
struct frame {
    const struct statement *statement;
    struct judge judge;
    bool is_judged;
    struct row_sink *sinks; /* Those that have been told of its beginning, and not of its end. */
};

static void emit(struct engine *engine, struct row row)
{
    struct frame *frame = engine->frame;
    if (frame->is_judged) judge_row(&frame->judge, row);
    if (!frame->sinks) return;

    struct arena scratch = {0};
    if (engine->hides_data) row = row_without_data(row, &scratch);
    for (struct row_sink *sink = frame->sinks; sink; sink = sink->next)
        if (sink->row) sink->row(sink, frame->statement, row);
    arena_free(&scratch);
}

void call_yield_values(struct call *call, struct bson_item *values, size_t count)
{
    const char *const *fields = call->fields;
    for (size_t i = 0; i < count; i++) {
        REQUIRE(fields && fields[i]);
        if (values[i].type == ITEM_MISSING ||
            (values[i].type == ITEM_STRING && !values[i].bytes.data))
            values[i] = item_null();
    }
    REQUIRE(!fields[count]);
    emit(call->engine, (struct row){fields, values, count});
}

void call_yield_row(struct call *call, struct row row)
{
    size_t count = 0;
    while (call->fields[count]) count++;
    REQUIRE(count <= row.count && count <= ROW_MAX_FIELDS);
    struct bson_item values[ROW_MAX_FIELDS];
    memcpy(values, row.values, count * sizeof *values);
    call_yield_values(call, values, count);
}

void call_warn(struct call *call, struct text place, const struct config_warning *warning)
{
    const struct frame *frame = call->engine->frame;
    for (struct row_sink *sink = frame->sinks; sink; sink = sink->next)
        if (sink->warn) sink->warn(sink, frame->statement, place, warning);
}

static void open_sinks(const struct engine *engine, struct frame *frame)
{
    frame->sinks = engine->options->sink;
    for (struct row_sink *sink = frame->sinks; sink; sink = sink->next)
        if (sink->begin) sink->begin(sink, frame->statement);
}

/* Results cannot nest, so a block that yields rows is reported after the commands inside it. */
static bool is_reported_last(const struct command *command)
{
    return command->body == BODY_CHANGES && command->fields;
}

static void close_sinks(struct frame *frame)
{
    for (; frame->sinks; frame->sinks = frame->sinks->next)
        if (frame->sinks->end) frame->sinks->end(frame->sinks, frame->statement);
}

static struct call blank_call(struct engine *engine)
{
    return (struct call){.world = engine->world,
                         .arena = &engine->scratch[engine->depth],
                         .error = engine->error,
                         .file = engine->script->file,
                         .allowed = engine->options->allowed,
                         .shows_data = engine->options->show_data,
                         .hides_data = engine->hides_data,
                         .saves_files = !engine->options->no_saving,
                         .states = &engine->states,
                         .engine = engine};
}

typedef enum status visitor(struct engine *engine, const struct statement *statement, void *with);

/* Visits the statements of a block in the order of execution, with `repeat` unrolled. */
static enum status unroll(struct engine *engine, struct statements block, visitor *visit,
                          void *with)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < block.count && status == STATUS_OK; i++) {
        const struct statement *statement = &block.items[i];
        if (!text_is(statement->name, "repeat")) {
            status = visit(engine, statement, with);
            continue;
        }
        struct counters *counters = &engine->counters;
        struct call blank = blank_call(engine);
        int64_t times;
        status = bind_repeat(&blank, statement, counters, &times);
        int64_t *count = &counters->counts[counters->depth++];
        for (*count = 1; *count <= times && status == STATUS_OK; ++*count)
            status = unroll(engine, statement->body, visit, with);
        counters->depth--;
    }
    return status;
}

struct line_list {
    const struct command *form;
    VECTOR(struct call) calls;
};

static enum status bind_line(struct engine *engine, const struct statement *statement, void *with)
{
    struct line_list *lines = with;
    struct call line = blank_call(engine);
    line.command = lines->form;
    enum status status = bind_statement(&line, statement, &engine->counters, true);
    vector_push(&lines->calls, line);
    return status;
}

static bool is_overridden(const struct run_options *options, struct setting setting)
{
    for (size_t i = 0; i < options->override_count; i++) {
        const struct override *override = &options->overrides[i];
        if (override->setting.knob == setting.knob && !override->instance.data) return true;
    }
    return false;
}

void call_set(struct call *call, struct setting setting)
{
    if (!is_overridden(call->engine->options, setting)) world_set(call->world, setting);
}

void call_set_in(struct call *call, struct knobs *knobs, struct setting setting)
{
    if (!is_overridden(call->engine->options, setting)) knobs_set(knobs, setting);
}

void call_pin_knobs(struct call *call, struct instance *instance)
{
    const struct run_options *options = call->engine->options;
    for (size_t i = 0; i < options->override_count; i++) {
        const struct override *override = &options->overrides[i];
        if (override->instance.data && text_equal(override->instance, instance->name))
            instance_pin(instance, override->setting);
    }
}

static void drop_overridden(const struct run_options *options, struct call *call)
{
    struct argument *kept = arena_array(call->arena, struct argument, call->argument_count);
    size_t count = 0;
    for (size_t i = 0; i < call->argument_count; i++)
        if (!is_overridden(options, call->arguments[i].setting)) kept[count++] = call->arguments[i];
    call->arguments = kept;
    call->argument_count = count;
}

/* Other scenarios may share an included file, so --update leaves it alone. */
static bool can_update(const struct engine *engine, const struct statement *statement)
{
    return engine->update && engine->counters.depth == 0 && !statement->included_from;
}

static enum status prepare(struct engine *engine, struct frame *frame, struct call *call)
{
    const struct statement *statement = frame->statement;
    enum status status = command_find(statement->name, &call->command, call->error);
    if (status == STATUS_OK) status = bind_statement(call, statement, &engine->counters, false);
    if (status != STATUS_OK) return status;
    call->fields = call->command->fields;
    if (call->command->others == OTHERS_ARE_KNOBS) drop_overridden(engine->options, call);
    if (call->command->brings_real_data) engine->hides_data = !engine->options->show_data;

    if (call->command->body == BODY_LINES) {
        struct line_list lines = {call->command->line, {.arena = call->arena}};
        status = unroll(engine, statement->body, bind_line, &lines);
        call->lines = lines.calls.items;
        call->line_count = lines.calls.count;
    }
    frame->is_judged = statement->expectation_count && !engine->options->no_expectations;
    if (status != STATUS_OK || !frame->is_judged) return status;
    status = judge_open(&frame->judge, call, statement, &engine->counters);
    frame->judge.hides_data = engine->hides_data;
    if (can_update(engine, statement)) frame->judge.rows_kept = SIZE_MAX;
    return status;
}

static void yield_refusal(struct engine *engine)
{
    static const char *const fields[] = {"error", "message"};
    const struct error *error = engine->error;
    const struct bson_item values[] = {item_string(text_of(error->code ? error->code : "refused")),
                                       item_string(text_of(error->message))};
    engine->outcome->refused++;
    emit(engine, (struct row){fields, values, COUNT_OF(fields)});
}

static void explain_refusal(struct engine *engine, const struct statement *statement)
{
    const struct error *refusal = engine->error;
    const char *code = refusal->code ? refusal->code : "refused";
    int first_line = (int)strcspn(refusal->message, "\n");
    error_set(&engine->mismatch, STATUS_BROKEN, "`%.*s` is refused with %s: %.*s",
              TEXT_ARGS(statement->name), code, first_line, refusal->message);
    if (refusal->message[first_line])
        buffer_format(&engine->mismatch_detail, "%s\n", refusal->message + first_line + 1);
    error_locate(&engine->mismatch, statement_file(statement, engine->script->file),
                 statement->line, statement->column);
    if (refusal->line)
        buffer_format(&engine->mismatch_detail, "The cause lies at %s:%d:%d.\n",
                      refusal->file[0] ? refusal->file
                                       : statement_file(statement, engine->script->file),
                      refusal->line, refusal->column);
    buffer_format(&engine->mismatch_detail, "If that is intended, put `> error=%s` under it.\n",
                  code);
}

static enum status judge_command(struct engine *engine, const struct frame *frame, bool refused)
{
    const struct statement *statement = frame->statement;
    bool is_unexpected = refused && !statement_expects_error(statement);
    bool holds = !is_unexpected && (!frame->is_judged || judge_holds(&frame->judge));
    engine->outcome->expectations += frame->is_judged;

    if (frame->is_judged && can_update(engine, statement)) {
        bool fills_refusal = statement->expectation_count == 1 &&
                             statement->expectations->kind == EXPECT_ROW &&
                             statement->expectations->conditions.count == 0;
        if (!is_unexpected || fills_refusal) holds |= update_correct(engine->update, &frame->judge);
    }
    engine->outcome->was_refused |= is_unexpected && !holds;
    if (holds || engine->mismatch.status != STATUS_OK) return STATUS_OK;

    if (is_unexpected)
        explain_refusal(engine, statement);
    else
        judge_explain(&frame->judge, statement_file(statement, engine->script->file),
                      &engine->mismatch, &engine->mismatch_detail);
    return engine->defers_mismatch ? STATUS_OK : STATUS_BROKEN;
}

static enum status execute(struct engine *engine, struct frame *frame, struct call *call)
{
    if (!is_reported_last(call->command)) open_sinks(engine, frame);
    enum status status = world_begin_command(engine->world, call->command->needs_storage);
    if (status == STATUS_OK) status = call->command->run(call);
    bool refused = status == STATUS_REFUSED;
    if (refused && !frame->sinks) open_sinks(engine, frame);
    if (refused) yield_refusal(engine);
    close_sinks(frame);
    engine->outcome->commands++;
    engine->outcome->did_nothing += call->did_nothing && !refused;

    if (status != STATUS_OK && !refused && !status_is_lost_write(status)) return status;
    if (engine->world->broken) return STATUS_BROKEN;
    status = engine->options->no_expectations ? STATUS_OK : judge_command(engine, frame, refused);
    return status == STATUS_OK ? states_follow_command(call) : status;
}

static enum status run_command(struct engine *engine, const struct statement *statement, void *with)
{
    (void)with;
    if (interrupt_signal()) return STATUS_BROKEN;
    struct frame *outer = engine->frame;
    struct frame frame = {.statement = statement};
    struct call call = blank_call(engine);
    engine->frame = &frame;
    engine->latest = statement;

    enum status status = prepare(engine, &frame, &call);
    if (status == STATUS_OK) status = execute(engine, &frame, &call);
    engine->frame = outer;
    arena_reset(call.arena);
    return status;
}

enum status call_run_transaction(struct call *call)
{
    struct engine *engine = call->engine;
    close_sinks(engine->frame);
    source_db_begin(&call->world->source);
    engine->depth++;
    enum status status = unroll(engine, engine->frame->statement->body, run_command, NULL);
    engine->depth--;
    source_db_end(&call->world->source);
    if (status != STATUS_OK || !is_reported_last(call->command)) return status;
    engine->latest = engine->frame->statement;
    open_sinks(engine, engine->frame);
    return STATUS_OK;
}

void engine_open(struct engine *engine)
{
    engine->jobs.arena = &engine->world->arena;
    struct call call = blank_call(engine);
    vector_each (command, &engine->script->to_prepare) (*command)->prepare(&call);
}

enum status engine_execute(struct engine *engine, struct statements commands)
{
    return unroll(engine, commands, run_command, NULL);
}
