/* libmongoc makes a file in /dev/shm as it is loaded, before main() can have a say. Without this
 * file and with libmongoc 1.23, even `bucketsim --version` dies of SIGXFSZ under `ulimit -f 8`
 * (though not under 64), where a failed write should be exit status 3. If libmongoc cannot make its
 * file, it also prints a warning of no consequence. */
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
