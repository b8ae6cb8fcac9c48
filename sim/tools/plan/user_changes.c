/* Each request is put to both configs: a user's own, and then those that the user could also make
 * of a stream that the edit touches. */
#include "sim/tools/plan/user_changes.h"

#include "core/base/number.h"
#include "core/rules/compiled.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/preview/new_columns.h"
#include "sim/preview/queries.h"
#include "sim/preview/requests.h"

/* An edit may give every user every row. Only for a --user are all rows listed. */
enum { MOST_USERS_IN_TEXT = 20, MOST_ROWS_IN_TEXT = 20, MOST_ROWS_IN_JSON = 100 };
enum side { OLD, NEW, SIDES };

struct edited_stream {
    struct text name;
    const struct stream_definition *versions[SIDES]; /* Null in a config that lacks it. */
    bool was_reached, was_cut_short;
};

struct comparison {
    struct team_data *data;
    struct config_index indexes[SIDES];
    VECTOR(struct edited_stream) edited;
    struct request_search search;
    size_t most_rows;
    struct arena *arena, for_user, for_request;
};

struct served_buckets {
    bucket_list buckets[SIDES];
    const char *refused[SIDES];
};

static struct served_buckets serve_both(const struct comparison *comparison,
                                        const struct request *request, struct arena *arena)
{
    struct served_buckets served = {.buckets = {{.arena = arena}, {.arena = arena}}};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct config_index *index = &comparison->indexes[side];
        struct error refusal;
        struct request_result result = index_resolve(index, request, arena, &refusal);
        if (refusal.status == STATUS_OK)
            served.buckets[side] = buckets_given(index, &result, arena);
        else
            served.refused[side] = refusal.code;
    }
    return served;
}

/* The two lists must be of different configs. */
static bucket_list joined(const bucket_list *one, const bucket_list *other, struct arena *arena)
{
    bucket_list both = {.arena = arena};
    vector_each (bucket, one) vector_push(&both, *bucket);
    vector_each (bucket, other) vector_push(&both, *bucket);
    return both;
}

/* The rows that one side gives and the other does not, less those that it gives to `own`. */
static struct row_change rows_only_on(struct comparison *comparison, enum side side,
                                      const struct served_buckets *served,
                                      const struct served_buckets *own, size_t most_rows)
{
    struct row_space *space = &comparison->data->space;
    struct arena *scratch = &comparison->for_request;
    const bucket_list *buckets = &served->buckets[side];
    bucket_list others = joined(&served->buckets[!side], &own->buckets[side], scratch);
    bucket_list all = joined(&others, &(bucket_list){0}, scratch);
    int64_t stamp = ++space->stamp;
    vector_each (bucket, &others) (*bucket)->stamp = stamp;
    vector_each (bucket, buckets)
        if ((*bucket)->stamp != stamp) vector_push(&all, *bucket);
    if (all.count == others.count) return (struct row_change){0};

    int64_t count = rows_count(space, &all) - rows_count(space, &others);
    size_t most = min_size((size_t)count, most_rows);
    return (struct row_change){count, rows_apart(space, buckets, &others, most, comparison->arena)};
}

static text_list columns_beyond(const text_list *columns, const text_list *known,
                                struct arena *arena)
{
    text_list rest = {.arena = arena};
    vector_each (column, columns) {
        bool is_known = false;
        vector_each (other, known) is_known |= text_equal(*other, *column);
        if (!is_known) vector_push(&rest, text_copy(arena, *column));
    }
    return rest;
}

/* What the user's own request is served, and the columns that it gains. */
struct baseline {
    struct served_buckets served;
    text_list columns;
};

/* With `most_rows` 0 it only counts, and the result lasts only until the next request. */
static struct request_change change_of(struct comparison *comparison, const struct request *request,
                                       const struct baseline *baseline, size_t most_rows)
{
    struct arena *scratch = &comparison->for_request;
    arena_reset(scratch);
    struct served_buckets served = serve_both(comparison, request, scratch);
    struct request_change change = {.was_refused = served.refused[OLD],
                                    .refused = served.refused[NEW]};
    change.gained = rows_only_on(comparison, NEW, &served, &baseline->served, most_rows);
    change.lost = rows_only_on(comparison, OLD, &served, &baseline->served, most_rows);
    text_list columns = columns_gained(&comparison->indexes[OLD], &served.buckets[OLD],
                                       &served.buckets[NEW], scratch);
    change.columns =
        columns_beyond(&columns, &baseline->columns, most_rows ? comparison->arena : scratch);
    return change;
}

static int64_t gains_of(const struct request_change *change)
{
    return change->gained.count + (int64_t)change->columns.count;
}

static void keep_request(struct comparison *comparison, const struct found_request *found,
                         const struct baseline *baseline, struct user_change *user)
{
    vector_each (kept, &user->others)
        if (text_equal(kept->flags, found->flags)) return;
    struct request_change change =
        change_of(comparison, &found->request, baseline, comparison->most_rows);
    change.flags = text_copy(comparison->arena, found->flags);
    user->gains += gains_of(&change);
    user->loses += change.lost.count;
    vector_push(&user->others, change);
}

static void compare_stream(struct comparison *comparison, struct edited_stream *stream,
                           const struct request *own, const struct baseline *baseline,
                           struct user_change *user)
{
    struct map found = {.arena = &comparison->for_user};
    comparison->search.was_cut_short = false;
    for (enum side side = OLD; side < SIDES; side++)
        if (stream->versions[side])
            requests_find(&comparison->search, &comparison->indexes[side], stream->versions[side],
                          own, &found);
    stream->was_cut_short |= comparison->search.was_cut_short;
    stream->was_reached |= found.count > 0;

    const struct found_request *gainer = NULL, *loser = NULL;
    int64_t most_gained = 0, most_lost = 0;
    map_each (entry, &found) {
        const struct found_request *each = entry->value;
        struct request_change change = change_of(comparison, &each->request, baseline, 0);
        if (gains_of(&change) > most_gained) gainer = each, most_gained = gains_of(&change);
        if (change.lost.count > most_lost) loser = each, most_lost = change.lost.count;
    }
    if (gainer) keep_request(comparison, gainer, baseline, user);
    if (loser) keep_request(comparison, loser, baseline, user);
}

static struct user_change compare_user(struct comparison *comparison, struct text name)
{
    struct arena *scratch = &comparison->for_user;
    arena_reset(scratch);
    struct request own = team_data_request(comparison->data, name, scratch);
    struct user_change user = {.name = name, .others.arena = comparison->arena};
    user.own = change_of(comparison, &own, &(struct baseline){0}, comparison->most_rows);
    user.gains = gains_of(&user.own);
    user.loses = user.own.lost.count;
    if (comparison->edited.count == 0) return user;

    struct baseline baseline = {serve_both(comparison, &own, scratch), user.own.columns};
    vector_each (stream, &comparison->edited)
        compare_stream(comparison, stream, &own, &baseline, &user);
    comparison->search.turn++;
    return user;
}

/* Equal for two versions of a stream that give the same to every request. */
static struct text stream_wording(struct arena *arena, const struct rules *rules,
                                  const query_list *queries, const struct stream_definition *stream)
{
    struct buffer out = {.arena = arena};
    if (!stream) return buffer_text(&out);
    buffer_format(&out, "%d %d", rules->config->edition, stream->auto_subscribe);
    vector_each (querier, &stream->queriers) {
        buffer_append(&out, (*querier)->bucket->behaviour[EVENTS_LATER]);
        vector_each (step, &(*querier)->steps)
            if (step->lookup) buffer_append(&out, step->lookup->behaviour[EVENTS_LATER]);
    }
    const struct sql_source *latest = NULL;
    vector_each (query, queries) {
        if (!text_equal(query->stream, stream->name)) continue;
        vector_each (node, &query->nodes) {
            const struct sql_source *source = (*node)->span.source;
            if (source && source != latest) buffer_append(&out, (latest = source)->text);
        }
    }
    return buffer_text(&out);
}

/* A stream that is the same in both configs changes nothing that a user's own request does not. */
static void find_edited_streams(struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    struct map by_name = {.arena = arena};
    query_list queries[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        const struct rules *rules = comparison->indexes[side].rules;
        queries[side] = config_queries(arena, rules->config);
        vector_each (stream, &rules->streams) {
            struct map_entry *entry = map_add(&by_name, (*stream)->name, NULL);
            if (!entry->value) entry->value = arena_new(arena, struct edited_stream);
            ((struct edited_stream *)entry->value)->versions[side] = *stream;
        }
    }
    struct request own = team_data_request(comparison->data, TEXT(STAND_IN_USER), arena);
    map_each (entry, &by_name) {
        struct edited_stream *stream = entry->value;
        struct text wordings[SIDES];
        bool is_open = false;
        stream->name = entry->key;
        for (enum side side = OLD; side < SIDES; side++) {
            const struct stream_definition *version = stream->versions[side];
            wordings[side] =
                stream_wording(arena, comparison->indexes[side].rules, &queries[side], version);
            is_open |= version && stream_is_open(version, &own, arena);
        }
        if (is_open && !text_equal(wordings[OLD], wordings[NEW]))
            vector_push(&comparison->edited, *stream);
    }
}

static void warn_of_gaps(const struct comparison *comparison, warning_list *warnings)
{
    vector_each (stream, &comparison->edited) {
        const char *gap = stream->was_cut_short
                              ? "was compared on a sample of each user's possible requests: --user "
                                "tries more for one user"
                          : stream->was_reached
                              ? NULL
                              : "was not compared, as no request was found that gets rows from it: "
                                "give one with --subscribe, --parameters or --auth";
        if (gap)
            vector_push(warnings, (struct config_warning){
                                      .message = text_format(warnings->arena, "stream %s %s",
                                                             stream->name.data, gap)});
    }
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct user_change *left = a, *right = b;
    int order = compare_i64(right->gains, left->gains);
    if (!order) order = compare_i64(right->loses, left->loses);
    return order ? order : text_compare(left->name, right->name);
}

static void compare_users(struct comparison *comparison, struct user_changes *changes)
{
    const struct team_data *data = comparison->data;
    struct progress progress = {0};
    bool has_gain = false;
    for (size_t i = 0; i < data->users.count && !interrupt_signal(); i++) {
        struct user_change user = compare_user(comparison, data->users.items[i]);
        if (user.gains || user.loses || !user.own.refused != !user.own.was_refused)
            vector_push(&changes->users, user);
        has_gain |= user.gains > 0;
        progress_show(&progress, "User %zu of %zu", i + 1, data->users.count);
    }
    progress_clear(&progress);
    if (has_gain || !data->has_found_users) return;

    /* Where the data's users had every row already, only a stranger can show a leak. */
    struct user_change stranger = compare_user(comparison, TEXT(STAND_IN_USER));
    if (stranger.gains) vector_push(&changes->users, stranger);
    changes->compared += stranger.gains > 0;
}

enum status user_changes_find(const struct invocation *invocation, struct team_data *data,
                              const struct config_operand configs[2], struct user_changes *changes)
{
    struct arena *arena = invocation->arena;
    struct comparison comparison = {.data = data,
                                    .edited.arena = arena,
                                    .search = request_search_new(arena, data->users.count),
                                    .most_rows =
                                        invocation->json ? MOST_ROWS_IN_JSON : MOST_ROWS_IN_TEXT,
                                    .arena = arena};
    *changes = (struct user_changes){.users.arena = arena,
                                     .compared = data->users.count,
                                     .most_shown = MOST_USERS_IN_TEXT,
                                     .warnings.arena = arena};
    if (flag_given(invocation, "user")) comparison.most_rows = changes->most_shown = SIZE_MAX;
    enum status status = STATUS_OK;
    for (enum side side = OLD; side < SIDES && status == STATUS_OK; side++)
        status = team_data_index(invocation, data, &configs[side], &comparison.indexes[side]);
    if (status != STATUS_OK) return status;

    find_edited_streams(&comparison);
    compare_users(&comparison, changes);
    warn_of_gaps(&comparison, &changes->warnings);
    arena_free(&comparison.for_user);
    arena_free(&comparison.for_request);
    vector_sort(&changes->users, compare_largest_first);
    return interrupt_signal() ? error_set(invocation->error, STATUS_ENVIRONMENT, "interrupted")
                              : STATUS_OK;
}
