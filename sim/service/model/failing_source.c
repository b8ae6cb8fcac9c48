#include "sim/service/model/failing_source.h"

static struct source *inner_of(struct source *self)
{
    return ((struct failing_source *)self)->inner;
}

static int64_t head(struct source *self) { return inner_of(self)->methods->head(inner_of(self)); }

static struct source_entry entry(struct source *self, int64_t lsn)
{
    return inner_of(self)->methods->entry(inner_of(self), lsn);
}

static bool table(struct source *self, size_t index, struct text *name)
{
    return inner_of(self)->methods->table(inner_of(self), index, name);
}

static enum status read_rows(struct source *self, struct text name, struct bson_item after,
                             size_t limit, source_row_list *rows, struct error *error)
{
    return inner_of(self)->methods->read_rows(inner_of(self), name, after, limit, rows, error);
}

static enum status write_marker(struct source *self, enum entry_kind kind, int64_t owner,
                                int64_t *lsn, struct error *error)
{
    struct failing_source *source = (struct failing_source *)self;
    bool fails = source->times > 0 && source->skip == 0;
    if (source->times > 0) --*(fails ? &source->times : &source->skip);
    if (fails) service_disturbed(source->service);
    if (fails && source->failure == STATUS_FAILED)
        return error_set(error, STATUS_FAILED, "a marker was not written");

    enum status status =
        source->inner->methods->write_marker(source->inner, kind, owner, lsn, error);
    if (!fails) return status;
    ++*lsn;
    return error_set(error, STATUS_UNKNOWN, "the reply to a marker was lost");
}

void failing_source_init(struct failing_source *source, struct source *inner,
                         struct service *service)
{
    static const struct source_methods methods = {head, entry, table, read_rows, write_marker};
    *source = (struct failing_source){{&methods}, inner, .service = service};
}
