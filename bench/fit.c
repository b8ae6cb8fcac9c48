#include "bench/fit.h"

#include <math.h>

enum { PASSES = 10000 };

static void take_out_mean(struct observation *group, size_t size)
{
    struct observation mean = {0};
    for (size_t i = 0; i < size; i++) {
        mean.seconds += group[i].seconds / (double)size;
        for (size_t term = 0; term < TERMS; term++)
            mean.counts[term] += group[i].counts[term] / (double)size;
    }
    for (size_t i = 0; i < size; i++) {
        group[i].seconds = (group[i].seconds - mean.seconds) / mean.seconds;
        for (size_t term = 0; term < TERMS; term++)
            group[i].counts[term] = (group[i].counts[term] - mean.counts[term]) / mean.seconds;
    }
}

/* Moves one price to where the error is least. `seconds` holds what the prices do not explain. */
static void adjust(struct observation *observations, size_t count, size_t term, double *price)
{
    double products = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        products += observations[i].counts[term] * observations[i].seconds;
        squares += observations[i].counts[term] * observations[i].counts[term];
    }
    double change = squares > 0 ? fmax(products / squares, -*price) : 0;
    *price += change;
    for (size_t i = 0; i < count; i++)
        observations[i].seconds -= change * observations[i].counts[term];
}

/* Coordinate descent, which keeps the prices above zero where solving the equations would not. */
void fit_prices(struct observation *observations, size_t count, size_t group_size,
                double prices[TERMS])
{
    for (size_t i = 0; i < count; i += group_size) take_out_mean(observations + i, group_size);
    for (size_t term = 0; term < TERMS; term++) prices[term] = 0;
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t term = 0; term < TERMS; term++)
            adjust(observations, count, term, &prices[term]);
}
