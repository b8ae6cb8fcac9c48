/* Another project's test, which knows only the installed header. */
#include <stdio.h>

#include <bucketsim.h>

/* The library has functions of these names inside it. */
int error_set(void) { return 0; }
int arena_alloc(void) { return 0; }

int main(int argc, char **argv)
{
    struct bucketsim *sim = bucketsim_new();
    int holds = argc == 2 && bucketsim_run_file(sim, argv[1]) == BUCKETSIM_OK;
    fputs(bucketsim_report(sim), stderr);
    int caught = holds && bucketsim_option(sim, "fault", "rechunk-cursor-reread") == BUCKETSIM_OK &&
                 bucketsim_run_file(sim, argv[1]) == BUCKETSIM_FAILED;
    printf("%s %s\n", bucketsim_version(), bucketsim_invariant(sim));
    bucketsim_free(sim);
    return caught ? error_set() + arena_alloc() : 1;
}
