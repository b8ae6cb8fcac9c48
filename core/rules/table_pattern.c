/* Which source tables a name in a query stands for. */
#include "core/rules/sql.h"

#define DEFAULT_SCHEMA TEXT("public")

static bool is_wildcard(struct text name)
{
    return name.size > 0 && name.data[name.size - 1] == '%';
}

static bool name_matches(struct text pattern, struct text name)
{
    if (!is_wildcard(pattern)) return text_equal(name, pattern);
    return text_starts_with(name, text_slice(pattern, 0, pattern.size - 1));
}

bool table_pattern_is_wildcard(const struct table_pattern *pattern)
{
    return is_wildcard(pattern->name);
}

bool table_pattern_names_one_table(const struct table_pattern *pattern)
{
    return !is_wildcard(pattern->name) && !is_wildcard(pattern->schema) &&
           !pattern->is_on_other_connection;
}

struct table_pattern table_pattern_plain(struct table_pattern pattern)
{
    if (text_equal(pattern.schema, DEFAULT_SCHEMA)) pattern.schema = (struct text){0};
    return pattern;
}

/* Splits `s.t` if the pattern's schema matches `s`. Otherwise the dot is part of a name in the
 * default schema, as in MongoDB's fs.files. Gives no name if neither schema matches. */
static struct table_pattern locate(const struct table_pattern *pattern, struct text source_table)
{
    struct text wanted = pattern->schema.data ? pattern->schema : DEFAULT_SCHEMA;
    const char *dot = source_table.size ? memchr(source_table.data, '.', source_table.size) : NULL;
    struct text schema = {source_table.data, dot ? (size_t)(dot - source_table.data) : 0};
    if (dot && name_matches(wanted, schema))
        return (struct table_pattern){
            .schema = schema, .name = text_slice(source_table, schema.size + 1, source_table.size)};
    if (!name_matches(wanted, DEFAULT_SCHEMA)) return (struct table_pattern){0};
    return (struct table_pattern){.schema = DEFAULT_SCHEMA, .name = source_table};
}

bool table_pattern_matches(const struct table_pattern *pattern, struct text source_table)
{
    struct text name = locate(pattern, source_table).name;
    return name.data && name_matches(pattern->name, name) && !pattern->is_on_other_connection;
}

struct text table_metadata(const struct table_pattern *pattern, struct text source_table,
                           enum metadata metadata)
{
    struct table_pattern table = locate(pattern, source_table);
    if (metadata == METADATA_SCHEMA) return table.schema;
    if (metadata == METADATA_TABLE_NAME) return table.name;
    size_t prefix = pattern->name.size - is_wildcard(pattern->name);
    return text_slice(table.name, prefix, table.name.size);
}

struct text from_output_table(const struct from *from, struct text source_table)
{
    if (from->alias.data) return from->alias;
    if (!is_wildcard(from->table.name)) return from->table.name;
    return locate(&from->table, source_table).name;
}
