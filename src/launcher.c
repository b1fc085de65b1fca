/* A command: note which signals are ignored, then become the Python script SCRIPT beside this file, under OPTION.
 *
 * Python sets SIGPIPE and SIGXFSZ to be ignored before it runs any module, and forgets what they were. `bitmill run`
 * must hand the program the dispositions that it inherited, so only native code that runs first can tell it.
 */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static void note_if_ignored(int number, const char *variable) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        setenv(variable, "1", 1);
}

/* Installers write Python's path after `#!` as it is, and the kernel would cut it at a space or at 255 bytes. */
static void try_interpreter(char *script, int count, char **arguments) {
    char line[PATH_MAX + sizeof "#!\n"], *words[count + 3];
    FILE *file = fopen(script, "re");
    if (file && fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0) {
        line[strcspn(line, "\n")] = 0;
        memcpy(words + 2, arguments, (count + 1) * sizeof *words);
        words[0] = line + 2;
        words[1] = OPTION;
        words[2] = script;
        execv(words[0], words);
    }
}

int main(int count, char **arguments) {
    char path[PATH_MAX + sizeof SCRIPT] = SCRIPT;
    if (count > 1 && strcmp(arguments[1], "run") == 0) {
        note_if_ignored(SIGPIPE, "_BITMILL_IGNORED_SIGPIPE");
        note_if_ignored(SIGXFSZ, "_BITMILL_IGNORED_SIGXFSZ");
    }
    const char *named = (const char *)getauxval(AT_EXECFN); /* valgrind gives the bare name that it searched for */
    if (realpath(strchr(named, '/') ? named : "/proc/self/exe", path)) {
        strcpy(strrchr(path, '/') + 1, SCRIPT);
        try_interpreter(path, count, arguments);
        execv(path, arguments);
    }
    fprintf(stderr, "bitmill: cannot start %s: %s\n", path, strerror(errno));
    return 1;
}
