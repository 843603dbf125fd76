// The process that holds a pod's namespaces open.
#include <signal.h>
#include <unistd.h>

static void end(int number) { _exit(number != SIGTERM); }

int main(void) {
    signal(SIGCHLD, SIG_IGN);
    signal(SIGTERM, end);
    for (;;) pause();
}
