/* Watches one run and judges every invariant as it goes, as docs/reference/invariants.md describes.
 */
#ifndef SIM_CHECK_CHECKER_H
#define SIM_CHECK_CHECKER_H

#include "sim/check/invariants.h"
#include "sim/service/event.h"
#include "sim/service/evidence.h"

struct checker;

/* Makes the checks that `evidence`, a set of enum evidence, allows. With `shows_loaded_data`, a
 * report may quote row data even after a `load`. */
struct checker *checker_new(unsigned evidence, bool shows_loaded_data);
void checker_free(struct checker *checker);

/* For the world's setup. The checker must be there from the start, and outlive the world. */
struct listener *checker_listener(struct checker *checker);

/* The violations of the first failing step, at most one for each invariant, in the order in which
 * they were found. They live as long as the checker. */
size_t checker_violations(const struct checker *checker, const struct violation **violations);

#endif
