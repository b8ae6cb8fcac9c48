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

bool term_is_link(const struct expr *term) { return !stands_alone(expr_uses(term)); }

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
                   "a row can be compared with a parameter or another table only by = or IN");
}

static struct expr *make_link(struct rewriter *rewriter, struct expr *a, struct expr *b)
{
    if (a->kind != EXPR_BUCKET_KEY) require_alone(rewriter, a);
    if (b->kind != EXPR_BUCKET_KEY || a->kind == EXPR_BUCKET_KEY) require_alone(rewriter, b);
    return expr_pair(rewriter->arena, EXPR_EQUAL, a, b);
}

/* Each element of an array in turn. A constant one is tried on each row of `host`, if given. */
static struct expr *element_of(struct rewriter *rewriter, struct expr *array,
                               const struct from *host)
{
    require_alone(rewriter, array);
    if (++rewriter->arrays > QUERY_MAX_TABLES)
        refuse_sql(rewriter->diagnosis, array->span, "the query expands more than %d arrays",
                   QUERY_MAX_TABLES);
    struct from *from = arena_new(rewriter->arena, struct from);
    *from = (struct from){.json_each = array, .span = array->span};
    if (uses_count(expr_uses(array)) == 0) from->host = host;
    return expr_column(rewriter->arena, from, TEXT("value"));
}

static struct expr *splitting(struct rewriter *rewriter, enum expr_kind kind, struct expr *a,
                              struct expr *b)
{
    struct expr *expr = expr_pair(rewriter->arena, kind, a, b);
    expr->splits = true;
    return expr;
}

static struct expr *rewrite(struct rewriter *rewriter, struct expr *expr, bool negated);

static struct expr *rewrite_subquery(struct rewriter *rewriter, struct expr *left,
                                     const struct select *select)
{
    const struct select_column *column = &select->columns.items[0];
    /* Before edition 3 a subquery is one lookup, whatever its filter. */
    const struct from *from = select->froms.count ? select->froms.items[0] : NULL;
    if (rewriter->dialect == DIALECT_EDITION_2 && from && !from->json_each)
        return make_link(rewriter, left, expr_column(rewriter->arena, from, column->name));
    struct expr *joined = make_link(rewriter, left, column->expr);
    if (!select->where) return joined;
    return splitting(rewriter, EXPR_AND, joined, rewrite(rewriter, select->where, false));
}

static struct expr *rewrite_term(struct rewriter *rewriter, struct expr *term)
{
    struct expr **sides = term->operands;
    switch (term->kind) {
    case EXPR_EQUAL: return make_link(rewriter, sides[0], sides[1]);
    case EXPR_IN_JSON:
        return make_link(rewriter, sides[0], element_of(rewriter, sides[1], expr_table(sides[0])));
    case EXPR_OVERLAP: {
        struct expr *left = element_of(rewriter, sides[0], NULL);
        return make_link(rewriter, left, element_of(rewriter, sides[1], NULL));
    }
    case EXPR_IN_SELECT: return rewrite_subquery(rewriter, sides[0], term->select);
    case EXPR_OVERLAP_SELECT:
        return rewrite_subquery(rewriter, element_of(rewriter, sides[0], NULL), term->select);
    default: require_alone(rewriter, term); return term;
    }
}

/* Before edition 3, a part of the filter that reads only one thing is never split. */
static bool is_whole(const struct rewriter *rewriter, const struct expr *expr)
{
    return rewriter->dialect != DIALECT_EDITION_3 && stands_alone(expr_uses(expr));
}

static struct expr *rewrite(struct rewriter *rewriter, struct expr *expr, bool negated)
{
    if (rewriter->diagnosis->failed) return expr;
    if (is_whole(rewriter, expr)) return negated ? expr_not(rewriter->arena, expr) : expr;
    if (expr->kind == EXPR_NOT) return rewrite(rewriter, expr->operands[0], !negated);
    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) {
        struct expr *left = rewrite(rewriter, expr->operands[0], negated);
        struct expr *right = rewrite(rewriter, expr->operands[1], negated);
        return splitting(rewriter, (expr->kind == EXPR_AND) != negated ? EXPR_AND : EXPR_OR, left,
                         right);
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
    /* Edition 3 puts the terms taken from ORs before the rest. */
    branch_list product = one_branch(arena, (expr_list){.arena = arena});
    gather_factors(expr, &factors);
    vector_each (factor, &factors) {
        if ((*factor)->splits) {
            product = cross(arena, product, split(rewriter, *factor));
        } else if (rewriter->dialect == DIALECT_EDITION_3) {
            vector_push(&plain, *factor);
        } else {
            vector_each (branch, &product) vector_push(branch, *factor);
        }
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
    struct expr *filter = select->where ? rewrite(&rewriter, select->where, false) : NULL;
    if (compiler->diagnosis.failed) return (branch_list){0};
    charge(compiler, select, filter ? extent_of(filter) : (struct extent){1, 0},
           filter ? filter->weight : 0);
    if (compiler->diagnosis.failed) return (branch_list){0};
    return filter ? split(&rewriter, filter) : one_branch(compiler->arena, (expr_list){0});
}
