#include "sim/check/model/totals.h"

size_t history_documents_through(const struct history *history, int64_t id)
{
    return id == INT64_MAX ? history->documents.count : history_document_at(history, id + 1);
}

int64_t history_key_through(const struct history *history, int64_t id)
{
    size_t count = history_documents_through(history, id);
    return count ? history->documents.items[count - 1].last : 0;
}

struct document_totals history_totals(const struct history *history, int64_t after, int64_t through)
{
    struct document_totals totals = {0};
    size_t end = history_documents_through(history, through);
    for (size_t i = history_documents_through(history, after); i < end; i++) {
        totals.count += history->documents.items[i].count;
        totals.bytes += history->documents.items[i].size;
        totals.chunks++;
    }
    return totals;
}

bool surely_fits(const struct instance_model *model, const struct history *history, int64_t ops,
                 int64_t bytes)
{
    enum { OTHER_FIELDS_BYTES = 128, SLACK_BYTES_PER_OP = 64 };
    return OTHER_FIELDS_BYTES + (int64_t)history->name.size + bytes + SLACK_BYTES_PER_OP * ops <=
           model_knobs(model)->document_max_bytes;
}

void bucket_violation(struct instance_model *model, enum invariant invariant,
                      struct history *history, int64_t focus, const char *format, ...)
{
    struct buffer message = {.arena = model->scratch};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    violation_add(model->violations, invariant, "bucket %s %s",
                  quoted_name(model->violations, history->name), buffer_text(&message).data);
    history_show(history, model->violations, "stored", focus);
}
