#include "sim/tools/plan/user_changes.h"

#include "core/base/number.h"
#include "sim/host/process.h"
#include "sim/host/terminal.h"
#include "sim/preview/row_sets.h"

/* An edit may give every user every row. Only for a --user are all rows listed. */
enum { MOST_USERS_IN_TEXT = 20, MOST_ROWS_IN_TEXT = 20, MOST_ROWS_IN_JSON = 100 };

struct comparison {
    struct team_data *data;
    struct config_index old, new;
    size_t most_rows;
    struct arena *arena, scratch;
};

static bucket_list buckets_served(const struct config_index *index, const struct request *request,
                                  struct arena *arena, const char **refused)
{
    struct error refusal;
    struct request_result result = index_resolve(index, request, arena, &refusal);
    if (refusal.status == STATUS_OK) return buckets_given(index, &result, ALL_STREAMS, arena);
    *refused = refusal.code;
    return (bucket_list){.arena = arena};
}

static struct row_change change_between(struct comparison *comparison, const bucket_list *buckets,
                                        bucket_list *others, int64_t rows_of_both)
{
    struct row_space *space = &comparison->data->space;
    int64_t count = rows_of_both - rows_count(space, others);
    size_t most = min_size((size_t)count, comparison->most_rows);
    return (struct row_change){count, rows_apart(space, buckets, others, most, comparison->arena)};
}

static struct user_change compare_user(struct comparison *comparison, struct text name)
{
    struct arena *scratch = &comparison->scratch;
    arena_reset(scratch);
    struct user_change user = {.name = name};
    struct request request = team_data_request(comparison->data, name, scratch);
    bucket_list old = buckets_served(&comparison->old, &request, scratch, &user.was_refused);
    bucket_list new = buckets_served(&comparison->new, &request, scratch, &user.refused);
    bucket_list both = {.arena = scratch};
    vector_each (bucket, &old) vector_push(&both, *bucket);
    vector_each (bucket, &new) vector_push(&both, *bucket);
    int64_t rows_of_both = rows_count(&comparison->data->space, &both);
    user.gained = change_between(comparison, &new, &old, rows_of_both);
    user.lost = change_between(comparison, &old, &new, rows_of_both);
    return user;
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct user_change *left = a, *right = b;
    int order = compare_i64(right->gained.count, left->gained.count);
    if (!order) order = compare_i64(right->lost.count, left->lost.count);
    return order ? order : text_compare(left->name, right->name);
}

enum status user_changes_find(const struct invocation *invocation, struct team_data *data,
                              const struct config_operand configs[2], struct user_changes *changes)
{
    struct arena *arena = invocation->arena;
    struct comparison comparison = {.data = data,
                                    .most_rows =
                                        invocation->json ? MOST_ROWS_IN_JSON : MOST_ROWS_IN_TEXT,
                                    .arena = arena};
    *changes = (struct user_changes){.users.arena = arena,
                                     .compared = data->users.count,
                                     .most_shown = MOST_USERS_IN_TEXT,
                                     .streams_left_out =
                                         team_data_streams_left_out(data, configs[1].rules, arena)};
    if (flag_given(invocation, "user")) comparison.most_rows = changes->most_shown = SIZE_MAX;
    enum status status = team_data_index(invocation, data, &configs[0], &comparison.old);
    if (status == STATUS_OK)
        status = team_data_index(invocation, data, &configs[1], &comparison.new);
    if (status != STATUS_OK) return status;

    struct progress progress = {0};
    for (size_t i = 0; i < data->users.count && !interrupt_signal(); i++) {
        struct user_change user = compare_user(&comparison, data->users.items[i]);
        if (user.gained.count || user.lost.count || !user.refused != !user.was_refused)
            vector_push(&changes->users, user);
        progress_show(&progress, "User %zu of %zu", i + 1, data->users.count);
    }
    progress_clear(&progress);
    arena_free(&comparison.scratch);
    vector_sort(&changes->users, compare_largest_first);
    return interrupt_signal() ? error_set(invocation->error, STATUS_ENVIRONMENT, "interrupted")
                              : STATUS_OK;
}
