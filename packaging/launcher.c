/* The app's main program: runs `deepcode COMMAND` with the Python at the relative path PYTHON.
 * It is no script, because macOS keeps a script's signature in attributes that copying can lose. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

int main(int count, char **given) {
    char self[PATH_MAX] = "/proc/self/exe", folder[PATH_MAX], python[2 * PATH_MAX];
#ifdef __APPLE__
    uint32_t size = sizeof self;
    _NSGetExecutablePath(self, &size);
#endif
    char **words = calloc(count + 10, sizeof *words);
    if (!words || !realpath(self, folder)) {
        perror(self);
        return 1;
    }
    *strrchr(folder, '/') = '\0';
    snprintf(python, sizeof python, "%s/%s", folder, PYTHON);
    char *shell = getenv("SHELL"), *name = shell ? strrchr(shell, '/') : NULL;
    char *start[] = {shell, "-l", "-c", "exec \"$@\"", "DeepCode", python, "-I", "-m", "deepcode", COMMAND};
    memcpy(words, start, sizeof start);
    for (int index = 1; index < count; index++) words[9 + index] = given[index];
    /* Opened from the Finder, an app is in / and has a bare PATH, without Homebrew or Node.js. */
    if (!getenv("TERM")) {
        if (getenv("HOME") && getcwd(folder, sizeof folder) && !strcmp(folder, "/") && chdir(getenv("HOME")))
            perror("HOME");
        if (name && (!strcmp(name, "/zsh") || !strcmp(name, "/bash"))) execv(shell, words);
    }
    execv(python, words + 5);
    perror(python);
    return 1;
}
