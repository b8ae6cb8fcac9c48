#include "sim/check/invariants.h"

#include "sim/check/check.h"

#define DECLARE_PART(name) extern const struct check name;
#define DECLARE_INVARIANT(id, check) DECLARE_PART(check)
CHECK_TABLE(DECLARE_INVARIANT, DECLARE_PART)

#define LIST_PART(check) &(check),
#define LIST_INVARIANT(id, check) LIST_PART(check)
static const struct check *const invariants[] = {CHECK_TABLE(LIST_INVARIANT, NO_PART)};
const struct check *const check_table[] = {CHECK_TABLE(LIST_INVARIANT, LIST_PART) NULL};

const char *invariant_name(enum invariant invariant) { return invariants[invariant]->name; }

const char *invariant_promise(enum invariant invariant) { return invariants[invariant]->promise; }

bool invariant_find(struct text name, enum invariant *invariant)
{
    for (enum invariant each = 0; each < INVARIANT_TOTAL; each++) {
        if (!text_is(name, invariant_name(each))) continue;
        *invariant = each;
        return true;
    }
    return false;
}

const char *impossible_check(unsigned evidence, size_t index)
{
    for (const struct check *const *check = check_table; *check; check++)
        if (!check_is_possible(*check, evidence) && index-- == 0) return (*check)->name;
    return NULL;
}
