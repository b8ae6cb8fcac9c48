#include "core/rules/row_json.h"

#include "core/base/byte_range.h"
#include "core/base/doc_index.h"
#include "core/base/json.h"
#include "core/rules/members.h"

static bool star_skips(const struct select *select, struct text name)
{
    return select->dialect != DIALECT_EDITION_3 && name.size > 0 && name.data[0] == '_';
}

static struct members gather(struct scalar_scope *scope, const struct select *select,
                             struct text row)
{
    struct members members = members_in(scope->arena);
    struct doc_index index = doc_index_of(row, scope->arena);
    scope->selected_row = &index;
    vector_each (column, &select->columns) {
        if (column->expr) {
            struct value value = scalar_evaluate(scope, column->expr);
            members_slot(&members, column->name)->value = value;
            continue;
        }
        for (struct doc_cursor field = doc_fields(row); doc_next(&field);) {
            if (star_skips(select, field.name)) continue;
            struct member *member = members_slot(&members, field.name);
            if (select->dialect == DIALECT_EDITION_3 || value_is_null(member->value))
                member->value = value_of_item(field.item);
        }
    }
    scope->selected_row = NULL;
    members_finish(&members);
    return members;
}

/* Writes a comma after it, and notes the value if it is the id. */
static void write_member(struct buffer *out, struct text name, struct value value, struct value *id)
{
    if (value.type == VALUE_MISSING || value.type == VALUE_BLOB) return;
    if (text_equal(name, TEXT("id"))) *id = value;
    json_quote(out, name);
    buffer_byte(out, ':');
    value_write_json(out, value);
    buffer_byte(out, ',');
}

/* Whether JSON has the text as it is. Half a surrogate pair begins with the byte 0xed. */
static bool is_plain(struct text text)
{
    return skip_range(text, 0, ' ', 0xec, "\"\\") == text.size;
}

/* The same as write_member(), for the commonest case: text that needs no escape. */
static void write_plain_member(struct buffer *out, struct text name, struct text text,
                               struct value *id)
{
    if (text_equal(name, TEXT("id"))) *id = value_text(text);
    char *at = buffer_extend(out, name.size + text.size + strlen("'':'',"));
    at = text_write(text_write(at, TEXT("\"")), name);
    at = text_write(text_write(at, TEXT("\":\"")), text);
    text_write(at, TEXT("\","));
}

/* A lone `*` needs no list of members, unless one of them must move to the front. */
static bool write_whole_row(const struct select *select, struct text row, struct buffer *out,
                            struct value *id)
{
    if (select->columns.count != 1 || select->columns.items[0].expr) return false;
    size_t start = out->size;
    for (struct doc_cursor field = doc_fields(row); doc_next(&field);) {
        if (array_index(field.name) >= 0) {
            out->size = start;
            return false;
        }
        if (star_skips(select, field.name)) continue;
        if (field.item.type == ITEM_STRING && is_plain(field.name) && is_plain(field.item.bytes))
            write_plain_member(out, field.name, field.item.bytes, id);
        else
            write_member(out, field.name, value_of_item(field.item), id);
    }
    return true;
}

struct text row_json(struct scalar_scope *scope, const struct select *select, struct text row,
                     struct buffer *out)
{
    struct value id = value_null();
    buffer_byte(out, '{');
    if (!write_whole_row(select, row, out, &id)) {
        struct members members = gather(scope, select, row);
        vector_each (member, &members.list) write_member(out, member->name, member->value, &id);
    }
    if (out->data[out->size - 1] == ',') out->size--;
    buffer_byte(out, '}');
    if (value_is_null(id)) return TEXT("");
    return value_to_text(scope->arena, value_well_formed(scope->arena, id));
}

struct text row_document(struct scalar_scope *scope, const struct select *select, struct text row)
{
    struct members members = gather(scope, select, row);
    struct buffer out = {.arena = scope->arena};
    size_t start = doc_begin(&out);
    vector_each (member, &members.list)
        if (member->value.type != VALUE_MISSING)
            doc_put_named(&out, member->name,
                          value_to_item(value_well_formed(scope->arena, member->value)));
    return doc_end(&out, start);
}
