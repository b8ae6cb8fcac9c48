/* libmongoc makes a small file in /dev/shm as it is loaded, before main() can have a say. If it
 * cannot, it prints a warning of no consequence; and under a limit on file size, the signal would
 * kill the program. */
#include <mongoc/mongoc.h>
#include <signal.h>

#ifdef __ELF__
static void prepare_for_libmongoc(void)
{
    signal(SIGXFSZ, SIG_IGN);
    mongoc_log_set_handler(NULL, NULL);
}

__attribute__((used, section(".preinit_array"))) static void (*const first_of_all)(void) =
    prepare_for_libmongoc;
#endif
