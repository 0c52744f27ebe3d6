#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument, struct error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 ? 0 : error_errno(err, cause, "start a thread");
}

int thread_wait(int fd, int64_t deadline_ms, struct cancel cancel, struct error *err)
{
    struct pollfd fds[] = { { .fd = fd, .events = POLLIN }, { .fd = cancel.fd, .events = POLLIN } };
    while (poll(fds, ARRAY_LEN(fds), clock_timeout_ms(deadline_ms)) < 0)
        if (errno != EINTR)
            return error_errno(err, errno, "wait");
    if (fds[1].revents)
        return error_set(err, ERR_TRANSIENT, "the call was cancelled");
    return fds[0].revents != 0;
}
