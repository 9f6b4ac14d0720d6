/* Usage: driver MODE PATH [MODE PATH ...], where MODE is global, local or neither.
   The libraries report from their constructors: a dlsym or a second dlopen could reveal one. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0); /* a wrong binding may end the process */
    for (int i = 1; i < argc; i += 2) {
        int flags = RTLD_NOW;
        if (!strcmp(argv[i], "global")) flags |= RTLD_GLOBAL;
        if (!strcmp(argv[i], "local")) flags |= RTLD_LOCAL;
        puts("load");
        if (dlopen(argv[i + 1], flags)) printf("opened\t%s\n", argv[i + 1]);
        else fprintf(stderr, "%s\n", dlerror());
    }
}
