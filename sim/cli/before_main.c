/* libmongoc makes a small file in /dev/shm as it is loaded. Under a limit on file size, that would
 * kill the program before main() could ask for errors in place of the signal. */
#include <signal.h>

#ifdef __ELF__
static void survive_file_size_limit(void) { signal(SIGXFSZ, SIG_IGN); }

__attribute__((used, section(".preinit_array"))) static void (*const first_of_all)(void) =
    survive_file_size_limit;
#endif
