/* `lag`, which is judged only for as long as a run stays in the range where a bound is known. */
#ifndef SIM_CHECK_LAG_H
#define SIM_CHECK_LAG_H

#include "sim/check/model/instance_model.h"

/* Of the whole run, as instances slow one another down. A zeroed one is ready for use. */
struct lag_range {
    bool left;
    int64_t lsn; /* The log has been looked at up to here. */
    int64_t last_row_ms, last_request_ms;
};

/* Call when an instance appears, and when its knobs change. */
void lag_see_instance(struct lag_range *range, struct instance_model *model);
/* The changes up to `lsn` become visible now, or are still not. */
void lag_judge(struct lag_range *range, struct instance_model *model, int64_t lsn);

#endif
