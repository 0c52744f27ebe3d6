#include "base/thread_pool.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"

#define STACK_BYTES (512 * KIB)

struct job {
    struct job *next;
    struct thread_pool *offload;
    thread_pool_fn *work;
    thread_pool_fn *done;
    void *context;
    pthread_t thread;
    bool threaded;
};

struct thread_pool {
    int wake_fd;
    struct event *event;
    size_t pending;
    pthread_mutex_t lock;
    struct job *finished; /* under `lock` */
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    struct thread_pool *offload = job->offload;
    job->work(job->context);
    pthread_mutex_lock(&offload->lock);
    job->next = offload->finished;
    offload->finished = job;
    pthread_mutex_unlock(&offload->lock);
    eventfd_write(offload->wake_fd, 1);
    return NULL;
}

static void on_finished(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct thread_pool *offload = argument;
    eventfd_t count;
    eventfd_read(fd, &count);
    pthread_mutex_lock(&offload->lock);
    struct job *next = STEAL(offload->finished);
    pthread_mutex_unlock(&offload->lock);
    while (next) {
        AUTO_FREE struct job *job = next;
        next = job->next;
        if (job->threaded)
            pthread_join(job->thread, NULL);
        offload->pending--;
        job->done(job->context);
    }
}

int thread_pool_new(struct event_base *events, struct thread_pool **out, struct error *err)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return error_errno(err, errno, "make an eventfd");
    struct thread_pool *offload = xmalloc(sizeof(*offload));
    *offload = (struct thread_pool){ .wake_fd = fd, .lock = PTHREAD_MUTEX_INITIALIZER };
    offload->event = event_new(events, fd, EV_READ | EV_PERSIST, on_finished, offload);
    event_add(offload->event, NULL);
    *out = offload;
    return 0;
}

void thread_pool_run(struct thread_pool *offload, thread_pool_fn *work, thread_pool_fn *done,
                     void *context)
{
    struct job *job = xmalloc(sizeof(*job));
    *job = (struct job){ .offload = offload, .work = work, .done = done, .context = context };
    offload->pending++;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    job->threaded = pthread_create(&job->thread, &attributes, run_job, job) == 0;
    pthread_attr_destroy(&attributes);
    if (!job->threaded)
        run_job(job); /* Out of threads, a stalled loop is the lesser harm. */
}

bool thread_pool_is_idle(const struct thread_pool *offload)
{
    return offload->pending == 0;
}

void thread_pool_free(struct thread_pool *offload)
{
    if (!offload)
        return;
    assert(thread_pool_is_idle(offload));
    event_free(offload->event);
    close(offload->wake_fd);
    free(offload);
}
