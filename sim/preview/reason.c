/* A backtracking search. It starts from the row, and follows each join and subquery to the rows
 * that link to it. Of all the attempts that fail, it tells of the one that came nearest. */
#include "sim/preview/reason.h"

#include "core/base/number.h"
#include "sim/preview/row_search.h"
#include "sim/results/value.h"

/* These bound the time and the stack that one explanation takes. */
enum { MOST_ATTEMPTS = 20000, MOST_ROWS_TRIED = 20000000, MOST_DEPTH = 300 };
enum { MOST_DETAIL_BYTES = 1500 };

/* The terms that are still to hold. */
typedef VECTOR(const struct expr *) goal_list;

struct search {
    struct term_scope in;
    const struct config_index *index;
    struct arena *arena, scratch;
    size_t attempts, rows_tried, depth;
};

static struct reason solve(struct search *search, goal_list goals);
static struct reason try_goal(struct search *search, const struct expr *term, goal_list rest);

static void add_goal(goal_list *goals, const struct expr *term)
{
    if (!term) return;
    if (term->kind == EXPR_AND) {
        for (size_t i = 0; i < term->count; i++) add_goal(goals, term->operands[i]);
        return;
    }
    if (!term->select) {
        vector_push(goals, term);
        return;
    }
    /* `x IN (SELECT y ... WHERE z)` is the join `y = x AND z`. */
    struct expr *sides[] = {term->select->columns.items[0].expr, term->operands[0]};
    enum expr_kind kind = term->kind == EXPR_IN_SELECT ? EXPR_EQUAL : EXPR_IN_JSON;
    struct expr *link = expr_new(goals->arena, kind, term->span, sides, COUNT_OF(sides));
    link->expansion = term->expansion;
    vector_push(goals, link);
    add_goal(goals, term->select->where);
}

static goal_list without(const goal_list *goals, size_t index)
{
    goal_list rest = {.arena = goals->arena};
    for (size_t i = 0; i < goals->count; i++)
        if (i != index) vector_push(&rest, goals->items[i]);
    return rest;
}

static bool is_open(const struct search *search, const struct expr *term)
{
    return expr_uses(term).subquery || term_open_from(&search->in, term);
}

/* Terms that need no new row go first, and of those the ones about the user, so that the user's own
 * rows come nearest. Next come links from rows that are already chosen. */
static int urgency(const struct search *search, const struct expr *term)
{
    if (!is_open(search, term)) return 3 + term_reads_request(&search->in, term);
    if (term->kind == EXPR_OR) return 1;
    for (size_t i = 0; i < term->count; i++) {
        const struct expr *side = term->operands[i];
        if (side && expr_uses(side).column && !is_open(search, side)) return 2;
    }
    return 0;
}

static struct reason failure(const char *cause, struct text detail, const char *miss,
                             struct arena *arena)
{
    if (miss) detail = text_format(arena, "%s; %s", detail.data, miss);
    return (struct reason){.cause = cause, .detail = detail, .nearness = miss != NULL};
}

static struct reason nearer(struct reason a, struct reason b)
{
    return b.holds || !a.detail.data || b.nearness > a.nearness ? b : a;
}

struct reason reason_either(struct arena *arena, struct reason a, struct reason b)
{
    if (a.holds) return a;
    if (b.holds || !a.detail.data) return b;
    bool b_leads = b.nearness > a.nearness;
    struct reason first = b_leads ? b : a, second = b_leads ? a : b;
    if (!strstr(first.detail.data, second.detail.data) &&
        first.detail.size + second.detail.size < MOST_DETAIL_BYTES)
        first.detail = text_format(arena, "%s. Also, %s", first.detail.data, second.detail.data);
    return first;
}

static struct text told(struct search *search, const struct expr *term, const char *outcome)
{
    struct text values = term_values(&search->in, term);
    return text_format(search->arena, "`%s` %s%s%.*s", expr_as_written(search->arena, term).data,
                       outcome, values.size ? ": " : "", TEXT_ARGS(values));
}

static struct reason try_term(struct search *search, const struct expr *term, goal_list rest)
{
    struct term_scope *in = &search->in;
    in->scope.failure = NULL;
    if (scalar_passes(&in->scope, term)) {
        struct reason reason = solve(search, rest);
        reason.nearness += 2;
        if (reason.holds && reason.detail.size < MOST_DETAIL_BYTES)
            reason.detail = text_format(search->arena, "%s%s%.*s", told(search, term, "holds").data,
                                        reason.detail.size ? "; " : "", TEXT_ARGS(reason.detail));
        return reason;
    }
    const char *error = in->scope.failure;
    if (error) return failure("error", told(search, term, "fails"), error, search->arena);
    const char *cause = term_reads_request(in, term) ? "parameter" : "filter";
    return failure(in->chosen->earlier ? "lookup" : cause, told(search, term, "does not hold"),
                   term_near_miss(in, term), search->arena);
}

static struct reason try_branches(struct search *search, const struct expr *term, goal_list rest)
{
    struct reason reason = {0};
    for (size_t i = 0; i < term->count && !reason.holds; i++) {
        goal_list goals = without(&rest, SIZE_MAX);
        add_goal(&goals, term->operands[i]);
        reason = reason_either(search->arena, reason, solve(search, goals));
    }
    return reason;
}

/* The attempts to find a row for one FROM. */
struct choice {
    const struct expr *link;
    goal_list rest;
    struct reason best;
    size_t linked;
};

static bool is_over(const struct search *search, const struct choice *choice)
{
    return choice->best.holds || search->attempts > MOST_ATTEMPTS ||
           search->rows_tried > MOST_ROWS_TRIED;
}

/* Most rows have nothing to do with the link, and are passed over without a word. */
static bool is_worth_trying(struct search *search, const struct expr *link)
{
    if (term_open_from(&search->in, link)) return true;
    search->rows_tried++;
    arena_reset(&search->scratch);
    struct term_scope in = search->in;
    in.scope.arena = &search->scratch;
    in.scope.failure = NULL;
    return scalar_passes(&in.scope, link) || term_near_miss(&in, link);
}

static void try_row(struct search *search, struct choice *choice, struct chosen_row row)
{
    row.earlier = search->in.chosen;
    search->in.chosen = &row;
    if (is_worth_trying(search, choice->link)) {
        choice->linked++;
        bool is_dropped = row.row && index_drops_key(search->index, row.row->key);
        struct reason reason = try_goal(search, choice->link, choice->rest);
        if (reason.holds && is_dropped) {
            reason.holds = false;
            reason.cause = "falsy-key";
            reason.detail = TEXT("it would give the row, but the key is 0, empty or false, and "
                                 "PowerSync never writes such a row");
        }
        if (row.row && !reason.holds &&
            (!choice->best.detail.data || reason.nearness > choice->best.nearness)) {
            struct buffer key = {.arena = search->arena};
            if (search->in.hides_values)
                buffer_string(&key, "(hidden)");
            else
                key_write(&key, row.row->key);
            reason.detail =
                text_format(search->arena, "no row of %.*s fits: for row %s, the nearest, %s",
                            TEXT_ARGS(row.table), buffer_text(&key).data, reason.detail.data);
        }
        choice->best = nearer(choice->best, reason);
    }
    search->in.chosen = row.earlier;
}

static struct reason try_elements(struct search *search, const struct from *from,
                                  struct choice *choice)
{
    struct term_scope *in = &search->in;
    in->scope.failure = NULL;
    element_list elements =
        scalar_elements(&in->scope, scalar_evaluate(&in->scope, from->json_each), from->expansion);
    const char *error = in->scope.failure;
    if (error)
        return failure("error", told(search, from->json_each, "fails"), error, search->arena);
    for (size_t i = 0; i < elements.count && !is_over(search, choice); i++)
        try_row(search, choice, (struct chosen_row){.from = from, .element = elements.items[i]});
    if (choice->linked) return choice->best;
    struct text detail = text_format(search->arena, "%s; %s",
                                     told(search, choice->link, "holds for no element").data,
                                     term_values(in, from->json_each).data);
    return failure(term_reads_request(in, from->json_each) ? "parameter" : "filter", detail, NULL,
                   search->arena);
}

/* For a link `column = value`, the rows that are worth trying. False if any may be. */
static bool find_linked(struct search *search, const struct from *from,
                        const struct data_table *table, const struct expr *link, found_rows *rows)
{
    for (size_t side = 0; side < 2 && link->kind == EXPR_EQUAL; side++) {
        const struct expr *column = link->operands[side], *other = link->operands[1 - side];
        if (column->kind != EXPR_COLUMN || column->from != from || is_open(search, other)) continue;
        struct term_scope in = search->in;
        in.scope.failure = NULL;
        struct value value = scalar_evaluate(&in.scope, other);
        if (in.scope.failure) break;
        return search_by_column(search->index->space, table, column, value, &search->scratch, rows);
    }
    return false;
}

static struct reason try_rows(struct search *search, const struct from *from, struct choice *choice)
{
    const struct dataset *dataset = search->index->dataset;
    bool has_table = false;
    vector_each (table, &dataset->tables) {
        if (!table_pattern_matches(&from->table, table->name)) continue;
        has_table |= table->rows.count > table->removed;
        found_rows linked = {.arena = search->arena};
        bool is_linked = find_linked(search, from, table, choice->link, &linked);
        size_t count = is_linked ? linked.count : table->rows.count;
        for (size_t i = 0; i < count && !is_over(search, choice); i++) {
            const struct source_row *row = is_linked ? linked.items[i] : &table->rows.items[i];
            if (source_row_is_removed(row)) continue;
            try_row(search, choice,
                    (struct chosen_row){.from = from, .table = table->name, .row = row});
        }
    }
    if (choice->linked) return choice->best;
    struct text name = from->table.name;
    const char *outcome =
        text_format(search->arena, "holds for no row of %.*s", TEXT_ARGS(name)).data;
    const char *miss = NULL;
    if (!has_table)
        miss = text_format(search->arena, "that table has no rows%s",
                           dataset_table(dataset, name)
                               ? ""
                               : table_suggestion(search->arena, name, dataset))
                   .data;
    return failure("lookup", told(search, choice->link, outcome), miss, search->arena);
}

static struct reason try_goal(struct search *search, const struct expr *term, goal_list rest)
{
    search->attempts++;
    if (term->kind == EXPR_OR && is_open(search, term)) return try_branches(search, term, rest);
    const struct from *from = term_open_from(&search->in, term);
    if (!from) return try_term(search, term, rest);
    struct choice choice = {.link = term, .rest = rest};
    return (from->json_each ? try_elements : try_rows)(search, from, &choice);
}

static struct reason solve(struct search *search, goal_list goals)
{
    if (goals.count == 0) return (struct reason){.holds = true, .detail = TEXT("")};
    if (search->attempts > MOST_ATTEMPTS || search->depth > MOST_DEPTH)
        return failure("lookup", TEXT("there are too many terms and rows to try them all"), NULL,
                       search->arena);
    size_t next = 0;
    for (size_t i = 1; i < goals.count; i++)
        if (urgency(search, goals.items[i]) > urgency(search, goals.items[next])) next = i;
    search->depth++;
    struct reason reason = try_goal(search, goals.items[next], without(&goals, next));
    search->depth--;
    return reason;
}

struct reason query_reason(const struct config_index *index, const struct stream_query *query,
                           struct term_scope in)
{
    struct search search = {.in = in, .index = index, .arena = in.scope.arena};
    size_t count = query->parameters ? query->parameters->count : 0;
    struct reason reason = {0};
    for (size_t i = 0; i < max_size(count, 1) && !reason.holds; i++) {
        goal_list goals = {.arena = search.arena};
        add_goal(&goals, query->select->where);
        search.in.parameters = count ? query->parameters->items[i] : NULL;
        if (search.in.parameters) add_goal(&goals, search.in.parameters->where);
        reason = reason_either(search.arena, reason, solve(&search, goals));
    }
    arena_free(&search.scratch);
    return reason;
}
