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
#include "sim/preview/users.h"

/* An edit may give every user every row. Only for a --user are all rows listed. */
enum { MOST_USERS_IN_TEXT = 20, MOST_ROWS_IN_TEXT = 20, MOST_ROWS_IN_JSON = 100 };
/* A search in full ends too: these bound its memory and its time. */
enum { MOST_REQUESTS_OF_USER = 200000, MOST_TRIES = 3000000 };
enum side { OLD, NEW, SIDES };

struct edited_stream {
    struct text name;
    const struct stream_definition *versions[SIDES]; /* Null in a config that lacks it. */
    bool reads_user_id;
    struct search_record records[SIDES];
};

struct comparison {
    struct team_data *data;
    struct config_index indexes[SIDES];
    VECTOR(struct edited_stream) edited;
    struct request_search search;
    bool is_in_full;
    size_t tries; /* Of the search in full. */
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

static struct map find_requests(struct comparison *comparison, struct edited_stream *stream,
                                const struct request *own, struct text user)
{
    /* A stream that ignores the user's id offers the same to all, so a stranger stands for them. */
    bool is_stood_for = !stream->reads_user_id && comparison->data->has_found_users &&
                        !text_is(user, STAND_IN_USER);
    struct search_record ignored[SIDES] = {0};
    struct search_record *records =
        comparison->is_in_full && is_stood_for ? ignored : stream->records;
    struct request_search *search = &comparison->search;
    size_t sample = search->most;
    if (comparison->is_in_full && !is_stood_for && comparison->tries < MOST_TRIES)
        search->most = MOST_REQUESTS_OF_USER;

    struct map found = {.arena = &comparison->for_user};
    for (enum side side = OLD; side < SIDES; side++) {
        if (!stream->versions[side]) continue;
        records[side].tries = 0;
        requests_find(search, &comparison->indexes[side], stream->versions[side], own, &found,
                      &records[side]);
        if (search->most > sample) comparison->tries += records[side].tries;
    }
    search->most = sample;
    return found;
}

static void compare_stream(struct comparison *comparison, struct edited_stream *stream,
                           const struct request *own, const struct baseline *baseline,
                           struct user_change *user)
{
    struct map found = find_requests(comparison, stream, own, user->name);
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
            stream->reads_user_id |= stream_reads_user_id(&queries[side], stream->name);
            is_open |= version && stream_is_open(version, &own, arena);
        }
        if (is_open && !text_equal(wordings[OLD], wordings[NEW]))
            vector_push(&comparison->edited, *stream);
    }
}

/* It had rows to aim at, and no request that it could make got there. */
static bool is_blind(const struct search_record *record)
{
    return record->was_stumped && !record->has_reached;
}

static const char *gap_in(const struct search_record records[SIDES])
{
    if (records[OLD].was_cut_short || records[NEW].was_cut_short)
        return "was compared on a sample of each user's possible requests: --user, or less data, "
               "lets it try them all";
    if (is_blind(&records[OLD]) || is_blind(&records[NEW]) ||
        !(records[OLD].has_reached || records[NEW].has_reached))
        return "was not compared, as no request was found that gets rows from it: give one with "
               "--subscribe, --parameters or --auth";
    return NULL;
}

static void report_gaps(const struct comparison *comparison, struct user_changes *changes)
{
    vector_each (stream, &comparison->edited) {
        const struct search_record *records = stream->records;
        changes->may_be_missed.gain |= records[NEW].was_cut_short || is_blind(&records[NEW]);
        changes->may_be_missed.loss |= records[OLD].was_cut_short || is_blind(&records[OLD]);
        const char *gap = gap_in(records);
        if (gap)
            vector_push(
                &changes->warnings,
                (struct config_warning){.message = text_format(comparison->arena, "stream %s %s",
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

static void add_user(struct user_changes *changes, const struct user_change *user)
{
    vector_push(&changes->users, *user);
    changes->found.gain |= user->gains > 0;
    changes->found.loss |= user->loses > 0;
}

static void compare_users(struct comparison *comparison, struct user_changes *changes)
{
    const struct team_data *data = comparison->data;
    struct progress progress = {0};
    changes->users.count = 0;
    changes->found = (struct directions){0};
    changes->compared = data->users.count;
    vector_each (stream, &comparison->edited) memset(stream->records, 0, sizeof stream->records);
    for (size_t i = 0; i < data->users.count && !interrupt_signal(); i++) {
        struct user_change user = compare_user(comparison, data->users.items[i]);
        if (user.gains || user.loses || !user.own.refused != !user.own.was_refused)
            add_user(changes, &user);
        progress_show(&progress, "User %zu of %zu", i + 1, data->users.count);
    }
    progress_clear(&progress);
    if (!data->has_found_users || (changes->found.gain && !comparison->is_in_full)) return;

    /* Where the data's users had every row already, only a stranger can show a leak. */
    comparison->tries = 0;
    struct user_change stranger = compare_user(comparison, TEXT(STAND_IN_USER));
    if ((stranger.gains && !changes->found.gain) ||
        (stranger.loses && !changes->found.loss && comparison->is_in_full)) {
        add_user(changes, &stranger);
        changes->compared++;
    }
}

/* Whether a gate would pass on a sample alone. */
static bool needs_full_search(const struct comparison *comparison, struct directions gated,
                              struct directions found)
{
    if ((gated.gain && found.gain) || (gated.loss && found.loss)) return false;
    vector_each (stream, &comparison->edited)
        if ((gated.gain && stream->records[NEW].was_cut_short) ||
            (gated.loss && stream->records[OLD].was_cut_short))
            return true;
    return false;
}

enum status user_changes_find(const struct invocation *invocation, struct team_data *data,
                              const struct config_operand configs[2], struct directions gated,
                              struct user_changes *changes)
{
    struct arena *arena = invocation->arena;
    struct comparison comparison = {.data = data,
                                    .edited.arena = arena,
                                    .search = request_search_new(arena, data->users.count),
                                    .most_rows =
                                        invocation->json ? MOST_ROWS_IN_JSON : MOST_ROWS_IN_TEXT,
                                    .arena = arena};
    *changes = (struct user_changes){
        .users.arena = arena, .most_shown = MOST_USERS_IN_TEXT, .warnings.arena = arena};
    if (flag_given(invocation, "user")) comparison.most_rows = changes->most_shown = SIZE_MAX;
    enum status status = STATUS_OK;
    for (enum side side = OLD; side < SIDES && status == STATUS_OK; side++)
        status = team_data_index(invocation, data, &configs[side], &comparison.indexes[side]);
    if (status != STATUS_OK) return status;

    find_edited_streams(&comparison);
    compare_users(&comparison, changes);
    comparison.is_in_full = needs_full_search(&comparison, gated, changes->found);
    if (comparison.is_in_full) compare_users(&comparison, changes);
    report_gaps(&comparison, changes);
    arena_free(&comparison.for_user);
    arena_free(&comparison.for_request);
    vector_sort(&changes->users, compare_largest_first);
    return interrupt_signal() ? error_set(invocation->error, STATUS_ENVIRONMENT, "interrupted")
                              : STATUS_OK;
}
