/* Preloaded into CTest's tests, this library notes each one whose main function returned 0.
 *
 * To CTest a test is an exit status, so a call of exit(0) in the code under test would look like a pass. Each note is
 * one line of the file $EXF_MAIN_LOG: the parent's process id, and the arguments in hexadecimal, each ending with 00.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

static main_function *real_main;

/* Returns the line for this process. It is made before main runs, which may change its arguments. */
static char *make_note(int argc, char **argv) {
    size_t size = 32;
    for (int index = 0; index < argc; index++) size += 2 * strlen(argv[index]) + 2;
    char *note = malloc(size);
    if (!note) return NULL;
    char *end = note + sprintf(note, "%d ", (int)getppid());
    for (int index = 0; index < argc; index++) {
        for (const char *letter = argv[index]; *letter; letter++) end += sprintf(end, "%02x", (unsigned char)*letter);
        end += sprintf(end, "00");
    }
    strcpy(end, "\n");
    return note;
}

static int guarded_main(int argc, char **argv, char **environment) {
    const char *variable = getenv("EXF_MAIN_LOG");
    char *log = variable ? strdup(variable) : NULL;
    char *note = make_note(argc, argv);
    pid_t own_id = getpid();

    int status = real_main(argc, argv, environment);

    if (status == 0 && log && note && getpid() == own_id) { /* a forked child can return from main too */
        int file = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (file >= 0) {
            dprintf(file, "%s", note);
            close(file);
        }
    }
    free(log);
    free(note);
    return status;
}

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack) {
    start_function *real_start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = main;
    return real_start(guarded_main, argc, argv, init, fini, rtld_fini, stack);
}
