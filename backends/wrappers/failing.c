#include "backends/wrappers/failing.h"

enum fate { FATE_PASSES, FATE_IS_LOST, FATE_LOSES_REPLY };

static enum fate next_fate(struct backend *self)
{
    struct failing_backend *failing = (struct failing_backend *)self;
    if (failing->times == 0) return FATE_PASSES;
    if (failing->skip > 0) {
        failing->skip--;
        return FATE_PASSES;
    }
    failing->times--;
    failing->injected++;
    return failing->failure == FAIL_WITH_ERROR ? FATE_IS_LOST : FATE_LOSES_REPLY;
}

static enum status lose_write(struct error *error)
{
    return error_set(error, STATUS_FAILED, "injected failure: the write was not made");
}

/* A real failure of the backend is not hidden behind an injected one. */
static enum status reply(enum fate fate, enum status status, struct error *error)
{
    if (fate == FATE_PASSES || status == STATUS_ENVIRONMENT) return status;
    return error_set(error, STATUS_UNKNOWN, "injected failure: the write's reply was lost");
}

static enum status apply(struct backend *self, const struct transaction *transaction,
                         struct error *error)
{
    enum fate fate = next_fate(self);
    if (fate == FATE_IS_LOST) return lose_write(error);
    return reply(fate, wrapped_apply(self, transaction, error), error);
}

static enum status create(struct backend *self, const struct collection *collection,
                          struct error *error)
{
    enum fate fate = next_fate(self);
    if (fate == FATE_IS_LOST) return lose_write(error);
    return reply(fate, wrapped_create(self, collection, error), error);
}

static enum status drop(struct backend *self, const struct collection *collection,
                        struct error *error)
{
    enum fate fate = next_fate(self);
    if (fate == FATE_IS_LOST) return lose_write(error);
    return reply(fate, wrapped_drop(self, collection, error), error);
}

void failing_backend_init(struct failing_backend *failing, struct backend *inner)
{
    static const struct backend_methods methods = {
        wrapped_get, wrapped_scan, wrapped_sum, apply, create, drop, wrapped_list,
    };
    *failing = (struct failing_backend){.wrapper = {{&methods}, inner}};
}

void failing_backend_arm(struct failing_backend *failing, enum write_failure failure, int64_t skip,
                         int64_t times)
{
    failing->failure = failure;
    failing->skip = skip;
    failing->times = times;
}
