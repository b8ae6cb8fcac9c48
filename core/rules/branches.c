/* From a filter to an OR of ANDs: NOT moves inward, and IN and && become links. */
#include "core/base/number.h"
#include "core/rules/compiler.h"
#include "core/rules/limits.h"

struct rewriter {
    struct diagnosis *diagnosis;
    struct arena *arena;
    enum dialect dialect;
    size_t arrays;
};

static bool stands_alone(struct uses uses)
{
    return uses_count(uses) <= 1 && !uses.bucket_key && !uses.subquery;
}

static bool reads_only(const struct expr *expr, const struct from *a, const struct from *b)
{
    if (!expr) return true;
    bool only =
        expr->kind != EXPR_PARAMETERS && (!expr->from || expr->from == a || expr->from == b);
    for (size_t i = 0; i < expr->count; i++) only = only && reads_only(expr->operands[i], a, b);
    return only;
}

/* The table, if the expression reads just a table and one json_each that is of that table or of a
 * constant. Such an expression is a filter on the table. */
static const struct from *table_with_json_each(const struct expr *expr)
{
    struct uses uses = expr_uses(expr);
    if (!uses.other_column || uses.bucket_key) return NULL;
    const struct from *table = uses.column->from, *each = uses.other_column->from;
    if (table->json_each) {
        each = table;
        table = uses.other_column->from;
    }
    if (table->json_each || !each->json_each || !reads_only(expr, table, each)) return NULL;
    bool is_free = !each->host && uses_count(expr_uses(each->json_each)) == 0;
    return is_free || from_table(each) == table ? table : NULL;
}

bool term_is_link(const struct expr *term)
{
    return !stands_alone(expr_uses(term)) && !table_with_json_each(term);
}

static void require_alone(struct rewriter *rewriter, const struct expr *expr)
{
    struct uses uses = expr_uses(expr);
    if (uses.subquery)
        refuse_sql(rewriter->diagnosis, expr->span,
                   "a subquery must be a condition of its own, under AND and OR only; NOT IN a "
                   "subquery is not supported");
    else if (uses.bucket_key)
        refuse_sql(rewriter->diagnosis, expr->span,
                   "a bucket key must stand alone, as in x = bucket.k or bucket.k IN array_column");
    else if (!stands_alone(uses) && expr->kind == EXPR_IN_LIST)
        refuse_sql(rewriter->diagnosis, expr->span,
                   "ARRAY and ROW cannot tie a row to a parameter or another table; write each "
                   "comparison with =, and join them with OR");
    else if (!stands_alone(uses))
        refuse_sql(rewriter->diagnosis, expr->span,
                   "a row can be compared with a parameter or another table only by = or IN, and "
                   "not under NOT");
}

static struct expr *make_link(struct rewriter *rewriter, struct expr *a, struct expr *b)
{
    if (a->kind != EXPR_BUCKET_KEY) require_alone(rewriter, a);
    if (b->kind != EXPR_BUCKET_KEY || a->kind == EXPR_BUCKET_KEY) require_alone(rewriter, b);
    return expr_pair(rewriter->arena, EXPR_EQUAL, a, b);
}

/* Stands for each element of the array in turn. */
static struct expr *element_of(struct rewriter *rewriter, struct expr *array,
                               enum expansion expansion)
{
    require_alone(rewriter, array);
    if (expr_json_each(array))
        refuse_sql(rewriter->diagnosis, array->span, "json_each cannot read another json_each");
    if (++rewriter->arrays > QUERY_MAX_TABLES)
        refuse_sql(rewriter->diagnosis, array->span, "the query expands more than %d arrays",
                   QUERY_MAX_TABLES);
    struct from *from = arena_new(rewriter->arena, struct from);
    *from = (struct from){.json_each = array, .expansion = expansion, .span = array->span};
    return expr_column(rewriter->arena, from, TEXT("value"));
}

/* Edition 3 turns IN and && into joins wherever they stand, even under a NOT. So NOT (x IN a)
 * holds if any one element of `a` differs from x. */
static struct expr *spell_out_joins(struct rewriter *rewriter, struct expr *written)
{
    if (!written || rewriter->diagnosis->failed || written->count == 0) return written;
    struct arena *arena = rewriter->arena;
    struct expr *expr = arena_copy(arena, written, sizeof *written);
    struct expr **sides = expr->operands = arena_array(arena, struct expr *, expr->count);
    for (size_t i = 0; i < expr->count; i++)
        sides[i] = spell_out_joins(rewriter, written->operands[i]);
    if (expr->expansion == EXPAND_ARRAY) return expr;

    struct expr *left = sides[0];
    if (expr->kind == EXPR_OVERLAP || expr->kind == EXPR_OVERLAP_SELECT)
        left = element_of(rewriter, left, expr->expansion);
    if (!expr->select)
        return expr_pair(arena, EXPR_EQUAL, left, element_of(rewriter, sides[1], expr->expansion));
    struct expr *column = spell_out_joins(rewriter, expr->select->columns.items[0].expr);
    struct expr *link = expr_pair(arena, EXPR_EQUAL, left, column);
    link->span = expr->span;
    return expr_join(arena, EXPR_AND, link, spell_out_joins(rewriter, expr->select->where));
}

static struct expr *keeping_null(struct rewriter *rewriter, const struct expr *key)
{
    struct expr *copy = arena_copy(rewriter->arena, key, sizeof *key);
    copy->keeps_null = true;
    return copy;
}

/* Before edition 3, a subquery is one lookup whatever its filter, and its null matches a null. */
static struct expr *link_subquery(struct rewriter *rewriter, struct expr *left,
                                  const struct expr *in)
{
    struct expr *result = expr_column(rewriter->arena, in->select->froms.items[0], TEXT("result"));
    return make_link(rewriter, expr_uses(left).column ? keeping_null(rewriter, left) : left,
                     result);
}

static struct expr *rewrite_term(struct rewriter *rewriter, struct expr *term)
{
    struct expr **sides = term->operands;
    if (term->kind == EXPR_EQUAL) return make_link(rewriter, sides[0], sides[1]);
    if (term->kind == EXPR_IN_SELECT) return link_subquery(rewriter, sides[0], term);
    if (term->kind == EXPR_OVERLAP_SELECT)
        return link_subquery(rewriter, element_of(rewriter, sides[0], EXPAND_ARRAY), term);
    if (rewriter->dialect == DIALECT_EDITION_3 ||
        (term->kind != EXPR_IN_JSON && term->kind != EXPR_OVERLAP)) {
        require_alone(rewriter, term);
        return term;
    }
    struct expr *left = sides[0];
    if (term->kind == EXPR_OVERLAP) left = element_of(rewriter, left, EXPAND_ARRAY);
    struct expr *right = element_of(rewriter, sides[1], EXPAND_ARRAY);
    if (rewriter->dialect != DIALECT_LEGACY) return make_link(rewriter, left, right);
    /* In bucket_definitions, IN finds a null in the array. */
    return make_link(rewriter, keeping_null(rewriter, left), keeping_null(rewriter, right));
}

/* A filter that reads a constant json_each is tried on each row of its table. */
static bool filters_one_table(const struct expr *expr)
{
    const struct from *table = table_with_json_each(expr);
    if (table) ((struct from *)expr_json_each(expr))->host = table;
    return table;
}

/* Edition 2 takes apart the ANDs and ORs above a NOT IN, as it does those above a link. */
static bool leads_to_not_in(const struct expr *expr)
{
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR && expr->kind != EXPR_NOT) return false;
    for (size_t i = 0; i < expr->count; i++)
        if (expr->operands[i]->is_not_in || leads_to_not_in(expr->operands[i])) return true;
    return false;
}

static struct expr *rewrite(struct rewriter *rewriter, struct expr *expr, bool negated)
{
    if (rewriter->diagnosis->failed) return expr;
    bool is_logic = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT;
    /* Before edition 3, a part of the filter that reads only one thing is never split. */
    bool is_whole = rewriter->dialect == DIALECT_EDITION_3 ? !is_logic && filters_one_table(expr)
                                                           : stands_alone(expr_uses(expr));
    if (rewriter->dialect == DIALECT_EDITION_2 && leads_to_not_in(expr)) is_whole = false;
    if (is_whole) return negated ? expr_not(rewriter->arena, expr) : expr;
    if (expr->kind == EXPR_NOT) {
        if (rewriter->dialect == DIALECT_LEGACY) require_alone(rewriter, expr);
        return rewrite(rewriter, expr->operands[0], !negated);
    }
    if (is_logic) {
        struct expr *left = rewrite(rewriter, expr->operands[0], negated);
        struct expr *right = rewrite(rewriter, expr->operands[1], negated);
        enum expr_kind kind = (expr->kind == EXPR_AND) != negated ? EXPR_AND : EXPR_OR;
        struct expr *both = expr_pair(rewriter->arena, kind, left, right);
        both->splits = true;
        return both;
    }
    if (!negated) return rewrite_term(rewriter, expr);
    require_alone(rewriter, expr);
    return expr_not(rewriter->arena, expr);
}

struct extent {
    size_t branches, longest;
};

/* What splitting would give, worked out first so that an explosion costs nothing. */
static struct extent extent_of(const struct expr *expr)
{
    if (!expr->splits) return (struct extent){1, 1};
    struct extent a = extent_of(expr->operands[0]);
    struct extent b = extent_of(expr->operands[1]);
    struct extent both = {a.branches * b.branches, a.longest + b.longest};
    if (expr->kind == EXPR_OR)
        both = (struct extent){a.branches + b.branches, max_size(a.longest, b.longest)};
    both.branches = min_size(both.branches, QUERY_MAX_BRANCHES + 1);
    return both;
}

static void append_terms(expr_list *to, const expr_list *terms)
{
    vector_each (term, terms) vector_push(to, *term);
}

static branch_list cross(struct arena *arena, branch_list slow, branch_list fast)
{
    if (fast.count == 1) {
        vector_each (branch, &slow) append_terms(branch, fast.items);
        return slow;
    }
    branch_list product = {.arena = arena};
    vector_each (first, &slow) {
        vector_each (second, &fast) {
            expr_list terms = {.arena = arena};
            append_terms(&terms, first);
            append_terms(&terms, second);
            vector_push(&product, terms);
        }
    }
    return product;
}

static branch_list one_branch(struct arena *arena, expr_list terms)
{
    branch_list branches = {.arena = arena};
    vector_push(&branches, terms);
    return branches;
}

static void gather_factors(struct expr *expr, expr_list *factors)
{
    if (expr->kind != EXPR_AND || !expr->splits) {
        vector_push(factors, expr);
        return;
    }
    gather_factors(expr->operands[0], factors);
    gather_factors(expr->operands[1], factors);
}

static branch_list split(const struct rewriter *rewriter, struct expr *expr)
{
    struct arena *arena = rewriter->arena;
    expr_list plain = {.arena = arena}, factors = {.arena = arena};
    if (!expr->splits) {
        vector_push(&plain, expr);
        return one_branch(arena, plain);
    }
    if (expr->kind == EXPR_OR) {
        branch_list left = split(rewriter, expr->operands[0]);
        branch_list right = split(rewriter, expr->operands[1]);
        vector_each (branch, &right) vector_push(&left, *branch);
        return left;
    }
    if (rewriter->dialect != DIALECT_EDITION_3) {
        branch_list left = split(rewriter, expr->operands[0]);
        branch_list right = split(rewriter, expr->operands[1]);
        /* Edition 2 puts the terms taken from an OR before a plain term that was written first. */
        bool swaps = rewriter->dialect == DIALECT_EDITION_2 && left.count == 1 && right.count > 1;
        return swaps ? cross(arena, right, left) : cross(arena, left, right);
    }
    /* Edition 3 puts the terms taken from ORs before all the rest. */
    branch_list product = one_branch(arena, (expr_list){.arena = arena});
    gather_factors(expr, &factors);
    vector_each (factor, &factors) {
        if ((*factor)->splits)
            product = cross(arena, product, split(rewriter, *factor));
        else
            vector_push(&plain, *factor);
    }
    vector_each (branch, &product) append_terms(branch, &plain);
    return product;
}

static void charge(struct compiler *compiler, const struct select *select, struct extent extent,
                   size_t weight)
{
    vector_each (column, &select->columns)
        weight += column->name.size / NODE_BYTES + (column->expr ? column->expr->weight : 1);
    vector_each (from, &select->froms)
        weight += ((*from)->span.end - (*from)->span.start + (*from)->alias.size) / NODE_BYTES;
    compiler->weight += extent.branches * weight;

    struct sql_span span = select->where ? select->where->span : select->span;
    if (extent.branches > QUERY_MAX_BRANCHES)
        refuse_sql(&compiler->diagnosis, span,
                   "as an OR of ANDs, the filter has more than %d branches", QUERY_MAX_BRANCHES);
    if (extent.longest > SQL_MAX_DEPTH)
        refuse_sql(&compiler->diagnosis, span, "a branch of the filter has more than %d terms",
                   SQL_MAX_DEPTH);
    if (compiler->weight > CONFIG_MAX_WEIGHT)
        refuse_sql(&compiler->diagnosis, span,
                   "the branches of the config's queries have more than %d nodes in all",
                   CONFIG_MAX_WEIGHT);
}

branch_list filter_branches(struct compiler *compiler, const struct select *select)
{
    struct rewriter rewriter = {&compiler->diagnosis, compiler->arena, select->dialect, 0};
    struct expr *filter = spell_out_joins(&rewriter, select->where);
    if (filter) filter = rewrite(&rewriter, filter, false);
    if (compiler->diagnosis.failed) return (branch_list){0};
    charge(compiler, select, filter ? extent_of(filter) : (struct extent){1, 0},
           filter ? filter->weight : 0);
    if (compiler->diagnosis.failed) return (branch_list){0};
    return filter ? split(&rewriter, filter) : one_branch(compiler->arena, (expr_list){0});
}
