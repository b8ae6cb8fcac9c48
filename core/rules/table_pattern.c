/* Which source tables a name in a query stands for. */
#include "core/rules/sql.h"

#define DEFAULT_SCHEMA TEXT("public")

bool table_pattern_is_wildcard(const struct table_pattern *pattern)
{
    return pattern->name.size > 0 && pattern->name.data[pattern->name.size - 1] == '%';
}

struct table_pattern table_pattern_plain(struct table_pattern pattern)
{
    if (text_equal(pattern.schema, DEFAULT_SCHEMA)) pattern.schema = (struct text){0};
    return pattern;
}

/* The source table's name within the pattern's schema; no value if it lies in another. */
static struct text name_in_schema(const struct table_pattern *pattern, struct text source_table)
{
    struct text schema = pattern->schema.data ? pattern->schema : DEFAULT_SCHEMA;
    if (source_table.size > schema.size && source_table.data[schema.size] == '.' &&
        text_starts_with(source_table, schema))
        return text_slice(source_table, schema.size + 1, source_table.size);
    return text_equal(schema, DEFAULT_SCHEMA) ? source_table : (struct text){0};
}

bool table_pattern_matches(const struct table_pattern *pattern, struct text source_table)
{
    struct text name = name_in_schema(pattern, source_table);
    if (!name.data) return false;
    if (!table_pattern_is_wildcard(pattern)) return text_equal(name, pattern->name);
    return text_starts_with(name, text_slice(pattern->name, 0, pattern->name.size - 1));
}

struct text from_output_table(const struct from *from, struct text source_table)
{
    if (from->alias.data) return from->alias;
    if (!table_pattern_is_wildcard(&from->table)) return from->table.name;
    return name_in_schema(&from->table, source_table);
}
