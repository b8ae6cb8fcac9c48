/* Which definitions read a table, without trying the patterns of every definition. */
#ifndef CORE_RULES_TABLE_INDEX_H
#define CORE_RULES_TABLE_INDEX_H

#include "core/rules/rules.h"

void rules_index_tables(struct rules *rules, struct arena *arena); /* Ends the compilation. */

/* The definitions of this kind that read the table, in compiled order. */
definition_list rules_reading(const struct rules *rules, enum definition_kind kind,
                              struct text source_table, struct arena *arena);

#endif
